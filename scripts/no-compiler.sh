#!/bin/sh
# Stands in for a C compiler and archiver when another platform's Rust is only checked: it leaves empty outputs.
for argument; do
  case $argument in
    -out:*) : >"${argument#-out:}" ;;
    *.a) : >"$argument" ;;
  esac
done
