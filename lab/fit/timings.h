/* Measured times beside the cost model's, for fit.py. */
#ifndef GEMMGEN_LAB_FIT_TIMINGS_H
#define GEMMGEN_LAB_FIT_TIMINGS_H

/* In the order of GEMMGEN_COST_TERMS. Past the last, the name is NULL. */
const char *term_name(int index);
double term_value(int index);

/* Reads files of `gemmlab bench --csv`, whose kernels the specs must hold. Returns the number of
 * timings, or 0 once it has printed what is wrong. */
int read_timings(char *const *csv_paths, int csv_count, char *const *spec_paths, int spec_count);

double measured_us(int timing);
const char *problem_of(int timing); /* As MxNxK. */
const char *contest_of(int timing); /* The same for timings of the same call on the same GPU. */

/* Fills in a time for each timing, by a model that has these terms. */
void predict_with(const double *terms, double *us);

#endif
