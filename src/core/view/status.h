/* An array for people: the verdict first, then the disks, then what to type. */
#pragma once

#include "verdict/health.h"
#include "view/style.h"

enum tone health_tone(enum health health);
/* "in sync", "failed": the state in people's words, and its tone. */
const char *member_state_text(const struct member *member);
enum tone member_tone(const struct member *member);
/* "sectors 2048+8, 4096+16": the first few. */
struct strbuf extents_text(const extent_list *sectors);

/* Its name, health and level, and what the health means. */
void show_headline(struct text *out, const struct style *style, const struct array *array, const char *level,
		   const struct verdict *verdict);
/* The headline, and the progress of any sync. */
void show_verdict(struct text *out, const struct style *style, const struct array *array,
		  const struct verdict *verdict);
void show_geometry(struct text *out, const struct style *style, const struct array *array);
/* The faults, the notices and the next command. */
void show_advice(struct text *out, const struct style *style, const struct array *array,
		 const struct verdict *verdict);
/* The verdict and the members. */
void show_status(struct text *out, const struct style *style, const struct array *array,
		 const struct verdict *verdict);
/* That, with the geometry of the array and of each member. */
void show_detail(struct text *out, const struct style *style, const struct array *array,
		 const struct verdict *verdict);
/* The next command, and what NEW-DISK stands for if it has that. */
void show_next(struct text *out, const struct style *style, unsigned indent, const char *command);

#define RECORDED_BLOCK_TEXT ", recorded: kernels before Linux 6.19 refuse the array"
