/* The arrays whose alerts a person has muted. Any user can read them. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/uuid.h"

/* One that has ended is kept for a while, so that a monitor which was down can tell what it had held back. */
struct mute {
	struct uuid array;
	int64_t since;
	int64_t until;
};

typedef LIST(struct mute) mute_list;

/* With may_wait, root also restores the copy in /run that all other calls read. */
mute_list mutes_read(bool may_wait);
int mutes_store(const mute_list *mutes, struct error *err);
void mutes_free(mute_list *mutes);

static inline struct mute *mute_of(const mute_list *mutes, const struct uuid *array)
{
	return list_find(mute, mutes, uuid_equal(&mute->array, array));
}

static inline bool mute_holds(const struct mute *mute, int64_t now)
{
	return mute && mute->since <= now && now < mute->until;
}
