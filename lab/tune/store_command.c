/* gemmlab store */
#include "gemmgen_store.h"
#include "jit/store/database.h"
#include "lab/commands.h"
#include "lab/csv.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_entry(Arena *arena, const StoreEntry *entry) {
  const StoreKey *key = &entry->key;
  Text row = text_new(arena);
  text_printf(&row, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%.4g,%.4g,",
              entry->m, key->n, key->k, key->batch, key->bucket, entry->untuned_us, entry->us);
  csv_write(&row, entry->kernel, ',');
  csv_write(&row, entry->geometry, ',');
  csv_write(&row, key->what, ',');
  text_printf(&row, "%" PRId64 ",", key->traits);
  csv_write(&row, key->gpu, '\n');
  fputs(row.data, stdout);
}

static int list_store(const char *path, Diagnostics *diagnostics) {
  Database database;
  Entries entries = {0};
  const bool ok = open_database(path, false, &database, diagnostics) &&
                  read_entries(&database, &entries, diagnostics);
  if (ok)
    puts("m,n,k,batch,bucket,untuned_us,us,kernel,geometry,what,traits,gpu");
  for (int i = 0; ok && i < entries.count; i++)
    print_entry(diagnostics->arena, &entries.items[i]);
  if (entries.damaged)
    warn((Location){0}, "damaged entries of the store %s are left out: %d", database.path,
         entries.damaged);
  close_database(&database);
  return !ok;
}

int store_command(int argc, char **argv, Diagnostics *diagnostics) {
  static const struct option options[] = {
      {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
  const char *output = NULL;
  for (int option = 0; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;
       output = optarg)
    if (option != 'o')
      return other_option(option);
  const int count = argc - optind - 1;
  if ((count == 0 || count == 1) && !output && strcmp(argv[optind], "list") == 0)
    return list_store(argv[optind + 1], diagnostics);
  if (count < 1 || strcmp(argv[optind], "merge") != 0)
    return bad_usage("store takes 'list [STORE]' or 'merge STORE... [-o STORE]'");
  const char *error =
      gemmgen_store_merge((const char *const *)argv + optind + 1, (size_t)count, output, NULL);
  return error && !report(diagnostics, (Location){0}, "%s", error);
}
