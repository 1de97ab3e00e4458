/* An entry is a header, then the key, the log and the binary. The file's name is only a hash, so
 * the whole key is compared, and a collision is a miss. */
#include "jit/cache.h"

#include "gen/base/embedded.h"
#include "gen/base/files.h"
#include "gen/base/hash.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_ENTRY_BYTES = 256 << 20 };

typedef struct Header {
  uint64_t checksum; /* Of all that follows it. */
  uint64_t key_bytes, log_bytes, binary_bytes;
} Header;

static const char *entry_path(Arena *arena, const char *key) {
  const char *folder = path_in_cache(arena, "GEMMGEN_CACHE", "kernels");
  return folder ? arena_printf(arena, "%s/%016" PRIx64, folder, fnv1a(key, strlen(key))) : NULL;
}

const char *cache_key(Arena *arena, const char *compiler, const char *const *flags,
                      const char *source) {
  Text key = text_new(arena);
  text_printf(&key, "%s\n", compiler);
  for (; *flags; flags++)
    text_printf(&key, "%s\n", *flags);
  for (const EmbeddedFile *header = embedded_headers; header->name; header++)
    text_printf(&key, "%s %016" PRIx64 "\n", header->name,
                fnv1a(header->text, strlen(header->text)));
  text_append(&key, source, strlen(source));
  return key.data;
}

bool cache_get(Arena *arena, const char *key, Binary *binary) {
  const char *path = entry_path(arena, key);
  const Source *file =
      path ? read_file(path, MAX_ENTRY_BYTES, &(Diagnostics){.arena = arena}) : NULL;
  Header header;
  if (!file || file->length < sizeof header)
    return false;
  memcpy(&header, file->text, sizeof header);
  const char *body = file->text + sizeof header;
  if (header.checksum !=
          fnv1a(file->text + sizeof header.checksum, file->length - sizeof header.checksum) ||
      sizeof header + header.key_bytes + header.log_bytes + header.binary_bytes != file->length ||
      header.key_bytes != strlen(key) || memcmp(body, key, header.key_bytes) != 0)
    return false;
  body += header.key_bytes;
  *binary = (Binary){arena_copy(arena, body + header.log_bytes, header.binary_bytes),
                     header.binary_bytes, arena_copy(arena, body, header.log_bytes)};
  return true;
}

void cache_put(const char *key, Binary binary) {
  Arena arena = {0};
  Header header = {0, strlen(key), strlen(binary.log), binary.bytes};
  Text entry = text_new(&arena);
  text_append(&entry, (const char *)&header, sizeof header);
  text_append(&entry, key, header.key_bytes);
  text_append(&entry, binary.log, header.log_bytes);
  text_append(&entry, binary.data, binary.bytes);
  header.checksum =
      fnv1a(entry.data + sizeof header.checksum, entry.length - sizeof header.checksum);
  memcpy(entry.data, &header, sizeof header);
  const char *path = entry_path(&arena, key);
  if (path)
    write_file(path, entry.data, entry.length, &(Diagnostics){.arena = &arena});
  arena_free(&arena);
}
