# Reads emitted kernels, and prints the files of a sample that stands for them all. -v sample=...
#   distinct  all but twins, whose source is another's with FP16 for BF16; and one twin of each family
#   lines     enough to take each line of each kernel, but for its numbers and 16-bit type
#   covering  one of each configuration, taking types and layouts in turn; then more, as for lines
FNR == 1 {
  files[++count] = FILENAME
  name = $2
  sub(/:$/, "", name)
}

/^\/\/   family: / && !(count in family) { family[count] = $3 }
/^\/\/   +[a-z_]+:/ && !/^\/\/   (name|dtype|layout):/ { configuration[count] = configuration[count] $0 }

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
  if (!((count, line) in has))
    lines[count, ++line_count[count]] = line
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

function take_configurations(kernel, key) {
  for (kernel = 1; kernel <= count; kernel++) {
    key = configuration[kernel]
    if (!size[key])
      turn[key] = configurations++
    place[kernel] = size[key]++
  }
  for (kernel = 1; kernel <= count; kernel++)
    if (place[kernel] == turn[configuration[kernel]] % size[configuration[kernel]])
      take(kernel)
}

function take_lines(kernel, i) {
  for (kernel = 1; kernel <= count; kernel++)
    for (i = 1; i <= line_count[kernel]; i++)
      if (!(lines[kernel, i] in covered))
        take(kernel)
}

END {
  if (sample == "distinct")
    take_distinct()
  if (sample == "covering")
    take_configurations()
  take_lines()
}
