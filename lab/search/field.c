#include "lab/search/field.h"

#include "gemmgen/cost.h"
#include "gemmgen/geometry_rules.h"
#include "lab/bench/ways.h"

#include <string.h>

/* Of the first candidate's prediction. The model is seldom so far off. */
#define HOPELESS 1.4

typedef struct Kind {
  const gemmgen_kernel *kernel;
  int way;
  int picked;
  double log_error; /* Of its timed candidates' predictions, summed. */
  int timed;
} Kind;

static int kind_of(Field *field, const gemmgen_kernel *kernel, const gemmgen_geometry *geometry) {
  const int way = geometry->unswapped + 2 * geometry->placed + 4 * (geometry->split_k > 1) +
                  8 * (geometry->tail_tiles > 0) +
                  16 * (geometry->cluster_m * geometry->cluster_n > 2);
  for (int i = 0; i < field->kind_count; i++)
    if (field->kinds[i].kernel == kernel && field->kinds[i].way == way)
      return i;
  PUSH(field->arena, field->kinds, field->kind_count) = (Kind){.kernel = kernel, .way = way};
  return field->kind_count - 1;
}

static Candidate *find(const Field *field, const gemmgen_kernel *kernel,
                       const gemmgen_geometry *geometry) {
  for (Candidate *each = field->candidates; each < field->candidates + field->count; each++)
    if (each->kernel == kernel && memcmp(&each->geometry, geometry, sizeof *geometry) == 0)
      return each;
  return NULL;
}

bool add_candidate(Field *field, gemmgen_kernel *kernel, Forged *forged,
                   gemmgen_geometry geometry) {
  gemmgen_problem problem = field->problem;
  gemmgen_choice choice = {.size = sizeof choice};
  problem.geometry = geometry;
  if (gemmgen_query(kernel, &problem, &choice) != GEMMGEN_OK)
    return false;
  choice.geometry.split_k = (int32_t)choice.split_k;
  if ((field->count && choice.predicted_us > HOPELESS * field->candidates->predicted_us) ||
      find(field, kernel, &choice.geometry))
    return false;
  const int kind = kind_of(field, kernel, &choice.geometry);
  PUSH(field->arena, field->candidates, field->count) =
      (Candidate){kernel, forged, choice.geometry, choice.predicted_us, kind, .parent = -1};
  return true;
}

typedef struct Enrolment {
  Field *field;
  gemmgen_kernel *kernel;
  Forged *forged;
} Enrolment;

static void enrol(const gemmgen_geometry *geometry, void *context) {
  const Enrolment *enrolment = context;
  add_candidate(enrolment->field, enrolment->kernel, enrolment->forged, *geometry);
}

void add_kernel(Field *field, gemmgen_kernel *kernel, Forged *forged) {
  const gemmgen_descriptor *descriptor = gemmgen_kernel_descriptor(kernel);
  if (gemmgen_prepare(kernel, &field->problem) != GEMMGEN_OK)
    return;
  add_candidate(field, kernel, forged, (gemmgen_geometry){0});
  for_each_way(descriptor, &field->gpu, &field->work, enrol, &(Enrolment){field, kernel, forged});
}

static void add_neighbour(Field *field, int parent, gemmgen_geometry geometry) {
  const Candidate from = field->candidates[parent];
  add_candidate(field, from.kernel, from.forged, geometry);
  Candidate *neighbour = find(field, from.kernel, &geometry);
  if (neighbour && !neighbour->picked)
    neighbour->parent = parent;
}

/* With as many clusters and stages as fit. */
static void add_reshaped(Field *field, int parent, gemmgen_geometry geometry) {
  const gemmgen_descriptor *kernel = gemmgen_kernel_descriptor(field->candidates[parent].kernel);
  if (gemmgen_flaw_by_spec(kernel, &geometry))
    return;
  const gemmgen_task task = gemmgen_task_of(kernel, &field->gpu, &field->work, geometry.unswapped);
  const gemmgen_items items = gemmgen_items_of(kernel, &task.work, &geometry);
  const int32_t count = items.whole + items.tail,
                room = gemmgen_room_for(&task, gemmgen_cluster_size(&geometry));
  geometry.clusters =
      gemmgen_cluster_slices(&geometry) > 1 ? count : (int32_t)gemmgen_min(count, room);
  geometry.stages += 2 * kernel->swap.free_stages;
  while (geometry.stages > 2 && gemmgen_geometry_flaw(kernel, &field->work, &geometry))
    geometry.stages--;
  add_neighbour(field, parent, geometry);
}

void add_neighbours(Field *field, int parent) {
  const gemmgen_geometry from = field->candidates[parent].geometry;
  if (field->candidates[parent].bred || !from.tile_rows)
    return;
  field->candidates[parent].bred = true;
  gemmgen_geometry next;
#define TRY_WITH(add, field_name, value)                                                           \
  (next = from, next.field_name = (value), add(field, parent, next))
  TRY_WITH(add_neighbour, placed, !from.placed);
  TRY_WITH(add_neighbour, stages, from.stages * 2 / 3);
  TRY_WITH(add_neighbour, stages, from.stages / 2);
  if (field->work.m > from.tile_rows * from.cluster_m || from.unswapped) {
    TRY_WITH(add_neighbour, group, from.group * 2);
    TRY_WITH(add_neighbour, group, from.group / 2);
    TRY_WITH(add_reshaped, tile_rows, from.tile_rows + GEMMGEN_GROUP_ROWS);
  }
  TRY_WITH(add_reshaped, clusters, 0);
  TRY_WITH(add_reshaped, cluster_m, from.cluster_m > 1 ? from.cluster_m / 2 : 2);
  TRY_WITH(add_reshaped, cluster_n, from.cluster_n / 2);
  TRY_WITH(add_reshaped, cluster_n, from.cluster_n * 2);
  TRY_WITH(add_reshaped, split_k, from.split_k + 1);
  TRY_WITH(add_reshaped, split_k, from.split_k - 1);
}

/* A prediction is corrected by what the kind's others took, or a neighbour's by its parent. A kind
 * that has had its turns waits longer, so that the model is also shown what it underrates. */
static double hope_us(const Field *field, const Candidate *candidate, double usual_log_error) {
  if (candidate->parent >= 0) {
    const Candidate *parent = &field->candidates[candidate->parent];
    return parent->us * sqrt(fmax(1, candidate->predicted_us / parent->predicted_us));
  }
  const Kind *kind = &field->kinds[candidate->kind];
  return candidate->predicted_us * exp((usual_log_error + kind->log_error) / (1 + kind->timed)) *
         (0.97 + 0.025 * log1p(kind->picked));
}

int pick_candidates(Field *field, double ceiling_us, int *picked, int most) {
  double log_error = 0;
  int timed = 0, count = 0;
  for (Kind *kind = field->kinds; kind < field->kinds + field->kind_count; kind++)
    kind->log_error = kind->timed = 0;
  for (const Candidate *each = field->candidates; each < field->candidates + field->count; each++)
    if (each->us > 0 && isfinite(each->us)) {
      const double error = log(each->us / each->predicted_us);
      field->kinds[each->kind].log_error += error;
      field->kinds[each->kind].timed++;
      log_error += error;
      timed++;
    }
  for (; count < most; count++) {
    Candidate *best = NULL;
    double best_us = ceiling_us;
    for (Candidate *each = field->candidates; each < field->candidates + field->count; each++) {
      const double us = each->picked ? INFINITY : hope_us(field, each, log_error / fmax(1, timed));
      if (us < best_us) {
        best = each;
        best_us = us;
      }
    }
    if (!best)
      break;
    best->picked = true;
    field->kinds[best->kind].picked++;
    picked[count] = (int)(best - field->candidates);
  }
  return count;
}

int list_leaders(const Field *field, int *leaders, int most) {
  int found = 0;
  for (int i = 0; i < field->count; i++) {
    const double us = field->candidates[i].us;
    if (!(us > 0 && isfinite(us)))
      continue;
    int place = found < most ? found++ : most;
    for (; place > 0 && field->candidates[leaders[place - 1]].us > us; place--)
      if (place < most)
        leaders[place] = leaders[place - 1];
    if (place < most)
      leaders[place] = i;
  }
  return found;
}
