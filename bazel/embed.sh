#!/bin/sh
# usage: embed.sh OUT.o ARRAY [NAME FILE]...
set -eu
out=$1 array=$2
shift 2
{
  printf '.section .note.GNU-stack,"",%%progbits\n.section .data.rel.ro,"aw"\n.balign 8\n.globl %s\n%s:\n' "$array" "$array"
  while [ $# != 0 ]; do
    printf '.pushsection .rodata\n1: .asciz "%s"\n.balign 16\n2: .incbin "%s"\n.byte 0\n.popsection\n.quad 1b, 2b\n' "$1" "$2"
    shift 2
  done
  printf '.quad 0, 0\n.size %s, . - %s\n.type %s, %%object\n' "$array" "$array" "$array"
} | as -o "$out"
