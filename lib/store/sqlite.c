//go:build cgo

// Two changes to each connection that the driver has no way to make. It links
// SQLite in but does not share its header, hence the declarations.

#include <pthread.h>
#include <string.h>

typedef struct sqlite3 sqlite3;
typedef struct file { const struct io_methods *methods; } file;
struct io_methods { // version 3 of sqlite3_io_methods
	int version;
	void (*before[2])();
	int (*write)(file *, const void *, int, long long);
	void (*after[15])();
};
int sqlite3_auto_extension(void (*)());
int sqlite3_db_config(sqlite3 *, int, ...);
int sqlite3_file_control(sqlite3 *, const char *, int, void *);
enum { SQLITE_FCNTL_FILE_POINTER = 7, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE = 1006 };
enum { INDEX_LEAF = 10, TABLE_LEAF = 13, LEAF_HEADER = 8, MAX_PAGE = 65536 };

static pthread_mutex_t setting_up = PTHREAD_MUTEX_INITIALIZER;
static const struct io_methods *plain;
static struct io_methods scrubbing;

// write_scrubbed writes a page with zeros in its unallocated space. secure_delete
// overwrites a deleted row, but not the copies that stay in that space when rows
// move between pages. Only a leaf begins with these bytes; see maxPages.
static int write_scrubbed(file *f, const void *data, int size, long long offset) {
	const unsigned char *page = data;
	if (size < LEAF_HEADER || size > MAX_PAGE || offset % size != 0 || (page[0] != TABLE_LEAF && page[0] != INDEX_LEAF)) {
		return plain->write(f, data, size, offset);
	}
	int start = LEAF_HEADER + 2 * (page[3] << 8 | page[4]), end = page[5] << 8 | page[6];
	unsigned char clean[MAX_PAGE];
	memcpy(clean, page, size);
	if (start < end && end <= size) {
		memset(clean + start, 0, end - start);
	}
	return plain->write(f, clean, size, offset);
}

static int adjust(sqlite3 *db, char **, const void *) {
	file *f = nullptr;
	sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &f);
	pthread_mutex_lock(&setting_up);
	if (f && f->methods && f->methods->version == 3 && !plain) {
		plain = f->methods;
		scrubbing = *plain;
		scrubbing.write = write_scrubbed;
	}
	if (f && plain && f->methods == plain) {
		f->methods = &scrubbing;
	}
	pthread_mutex_unlock(&setting_up);

	// A checkpoint on closing would wait for the disk longer than all the rest of a short run takes.
	return sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)nullptr);
}

void adjust_connections() { sqlite3_auto_extension((void (*)())adjust); }
