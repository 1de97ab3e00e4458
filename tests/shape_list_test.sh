#!/bin/bash
# Lists of shapes as people save them: each gives the clean file's shapes, or names line and cause.
. tests/shell.sh
gemmlab=$PWD/tests/gemmlab_without_kernels printer=$PWD/tests/print_shapes
cd "$TEST_TMPDIR"

# reads SHAPES TEXT [WARNING]: the list gives those shapes, with that warning or with none.
reads() {
  printf '%b' "$2" >list.csv
  found=$("$printer" list.csv 2>said | xargs)
  [ "$found" = "$1" ] || fail "'$2' gave '$found', not '$1': $(cat said)"
  if [ $# = 3 ]; then expect 0 "$3" cat said; elif [ -s said ]; then fail "'$2' gave: $(cat said)"; fi
}

refuses() {
  printf '%b' "$2" >list.csv
  expect 1 "$1" "$gemmlab" bench --shapes list.csv
}

clean='1x2x3 4x5x6'
reads "$clean" 'm,n,k\n1,2,3\n4,5,6'
reads "$clean" '\xEF\xBB\xBFM;N;K\r\n1;2;3\r\n;;\r\n4;5;6\r\n'
reads "$clean" 'm\tn\tk\r1\t2\t3\r4\t5\t6\r'
reads "$clean" 'm,n,k\n1,\xC2\xA02,3\n# a "comment\n4, "5" ,6\n'
reads "$clean" 'Llama 3, 8B, decode\nm;n;k\n1;2;3\n4;5;6\n'
reads "$clean" 'm,n,k\n1,2,3\nm,n,k\n4,5,6\n'
reads "$clean" '#,m,n,k\n1,1,2,3\n2,4,5,6\n' "ignored: '#'"
reads "$clean" 'layer,m,n,k\n#1,1,2,3\n#2,4,5,6\n' "ignored: 'layer'"
reads "$clean" 'm,n,k,note\n1,2,3,"two\nlines, ""quoted"""\n4,5,6,5" wide\n' "ignored: 'note'"
reads "$clean" 'm,n,k,batch_size,activation,data type\n1,2,3,8,relu,f16\n4,5,6,8,relu,f16\n' \
  "list.csv:1: warning: these columns are ignored: 'batch_size', 'activation', 'data type'"
reads "$clean" 'm,n,k\n1,2,3\n#7,8,9\n4,5,6\n' 'list.csv:3: warning: this row is left out'
reads '64x512x1024 64x512x1024' 'm,n,k,beta\n64,512,1024,1\n64,512,1024,0.5\n'
reads '1x14x336 1x2x3' 'm,n,k,note\n1,14,336,512\n1,2,3,up\n' "list.csv:2: warning: '14,336' is read as two cells"

refuses 'list.csv:2:1: error: a quote opens on this line' 'm,n,k,note\n1,2,3,"fused qkv\n4,5,6,up\n'
refuses 'list.csv:2:1: error: a quote opens on this line' 'm,n,k,note\n1,2,3,"fused qkv\n4,5,6,"up"\n'
refuses 'list.csv:2:1: error: a quote opens on this line' 'm,n,k,note\n1,2,3,"qkv\n4,5,6,up"\n'
refuses "list.csv:2:1: error: '4,096' has a thousands separator" 'm,n,k,note\n1,4,096,512\n'
refuses 'list.csv:2:1: error: this row has 4 cells' 'm,n,k\n1,14,336,512\n'
refuses 'list.csv:3:1: error: this line holds a NUL byte' 'm,n,k\n1,2,3\n\0\n4,5,6\n'
refuses "two columns are headed 'm'" 'm,n,k,m\n1,2,3,4\n'
refuses "it has no column 'k'" 'm,n,depth\n1,2,3\n'
refuses 'there is no shape under this header' 'm,n,k\n'
refuses 'compute' 'm,n,k,dtype\n1,2,3,tf32\n'
