/* restore IMAGE DEVICE [IMAGE DEVICE]...: copies each image to its device, all in one process. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#define PIECE_BYTES (1 << 20)

static void restore(const char *image, const char *device)
{
	static char piece[PIECE_BYTES] __attribute__((aligned(4096)));
	const int from = open(image, O_RDONLY), to = open(device, O_RDWR | O_DIRECT | O_EXCL);
	ssize_t length;

	if (from < 0 || to < 0)
		err(1, "%s", from < 0 ? image : device);
	for (off_t at = 0; (length = pread(from, piece, PIECE_BYTES, at)) > 0; at += length)
		if (pwrite(to, piece, (size_t)length, at) != length)
			err(1, "%s", device);
	if (length < 0 || close(from) < 0 || close(to) < 0)
		err(1, "%s", image);
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2)
		restore(argv[i], argv[i + 1]);
	return argc % 2 == 0;
}
