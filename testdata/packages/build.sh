#!/bin/bash
# Rebuild the file system images, with siftool and squashfs-tools 4.6 or later.
# The first two each hold a file of blocks and a tail, a file in a fragment, and both kinds of link.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$work/root/lib"
{ printf CODE; seq 1200; } >"$work/root/lib/large.o"
printf CODE >"$work/root/lib/small.o"
ln "$work/root/lib/large.o" "$work/root/twin.o"
ln -s /lib/small.o "$work/root/link.o"
echo text >"$work/root/notes.txt"

options=(-b 4096 -always-use-fragments -nopad -noappend -all-root -no-xattrs -quiet -no-progress
    -mkfs-time 0 -all-time 0)
mksquashfs "$work/root" plain.sqsh "${options[@]}" -noI -noD -noF
mksquashfs "$work/root" "$work/gzip.sqsh" "${options[@]}"

# Two layers of a container image, with whiteouts as OverlayFS writes them.
mkdir -p "$work"/lower/{kept,opaque,gone} "$work"/upper/{kept,opaque}
for name in kept/lower.o opaque/hidden.o gone/hidden.o deleted.o replaced.o; do
    printf 'CODE of the lower layer' >"$work/lower/$name"
done
for name in kept/upper.o opaque/upper.o replaced.o; do
    printf 'CODE of the upper layer' >"$work/upper/$name"
done
mksquashfs "$work/lower" lower.sqsh "${options[@]}"
mksquashfs "$work/upper" upper.sqsh "${options[@]/-no-xattrs/-xattrs}" -noI -noD -noF -noX \
    -p 'deleted.o c 0 0 0 0 0' -p 'gone c 0 0 0 0 0' \
    -p 'kept x user.comment=y' -p 'opaque x user.a=b' -p 'opaque x trusted.overlay.opaque=y'

rm -f gzip.sif
siftool new gzip.sif
siftool add gzip.sif "$work/gzip.sqsh" --datatype 4 --parttype 2 --partfs 1 --partarch 2 --alignment 1
siftool add gzip.sif "$work/root/lib/small.o" --datatype 7 --filename extra.o --alignment 1
