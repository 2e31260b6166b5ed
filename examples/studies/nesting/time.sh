#!/bin/sh
# Times both programs on a real GPU, and prints a table like h100.csv.
# Usage: time.sh HEADERS, with the folder of CUDA headers that `gridloom tools` names.
set -e
built=$(mktemp -d)
trap 'rm -r "$built"' EXIT
for program in loop_nest reduction; do
    nvcc -O2 -std=c++17 -arch=native -rdc=true -DTIME -I"$1" "$(dirname "$0")/$program.cu" \
        -o "$built/$program"
done

row() {
    printed=$("$built/$1" "$2" $4 "$3")  # it fails if the result is wrong
    echo "$1,$2,$3,$(echo "$printed" | sed -n 's/^ns=//p')"
}

echo "# $(nvidia-smi --query-gpu=name,clocks.max.sm,driver_version --format=csv,noheader)"
echo program,way,size,ns
for way in many few host device; do
    for longest in 256 2048 16384 131072; do row loop_nest $way $longest 256; done
done
for way in host tail wait; do
    for fan in 4 16 64; do row reduction $way $fan; done
done
