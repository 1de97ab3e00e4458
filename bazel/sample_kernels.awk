# Reads emitted kernels, and prints the files of a sample that stands for them all. -v sample=...
#   distinct  all but twins, whose source is another's with FP16 for BF16; and one twin of each family
#   lines     enough to take each line of each kernel, but for its numbers and 16-bit type
FNR == 1 {
  files[++count] = FILENAME
  name = $2
  sub(/:$/, "", name)
}

/^\/\/   family: / && !(count in family) { family[count] = $3 }

{ add($0) }

/^#include "gemmgen\/kernels\// {
  header = FILENAME
  sub(/[^\/]*$/, "gemmgen/kernels/" name ".cuh", header)
  while ((getline included <header) > 0)
    add(included)
  close(header)
}

function add(line) {
  gsub(name, "NAME", line)
  gsub(/BF16/, "F16", line)
  gsub(/bf16/, "f16", line)
  source[count] = source[count] line "\n"
  if (line ~ /^ *\/\//)
    return
  gsub(/[0-9]+/, "0", line)
  if (!((count, line) in has)) {
    lines[count, ++line_count[count]] = line
    holders[line]++
  }
  has[count, line]
}

function take(kernel, i) {
  if (!(kernel in taken))
    print files[kernel]
  taken[kernel]
  for (i = 1; i <= line_count[kernel]; i++)
    covered[lines[kernel, i]]
}

function take_distinct(kernel) {
  for (kernel = 1; kernel <= count; kernel++)
    if (!sources[source[kernel]]++ || !twins[family[kernel]]++)
      take(kernel)
}

function drop_covered(kernel, i, left) {
  for (i = 1; i <= line_count[kernel]; i++)
    if (!(lines[kernel, i] in covered))
      lines[kernel, ++left] = lines[kernel, i]
  return line_count[kernel] = left + 0
}

# A kernel with a line of its own must be taken. After those, the one with the most new lines is next.
function take_lines(kernel, i, best, most) {
  for (kernel = 1; kernel <= count; kernel++)
    for (i = 1; i <= line_count[kernel]; i++)
      if (holders[lines[kernel, i]] == 1 && !(lines[kernel, i] in covered))
        take(kernel)
  do {
    most = 0
    for (kernel = 1; kernel <= count; kernel++)
      if (line_count[kernel] > most && drop_covered(kernel) > most) {
        best = kernel
        most = line_count[kernel]
      }
    if (most)
      take(best)
  } while (most)
}

END {
  if (sample == "distinct")
    take_distinct()
  take_lines()
}
