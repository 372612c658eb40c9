#!/usr/bin/env bash
# Packs an executable as a tarball and, where dpkg is at hand, as a .deb. Prints their paths.
set -euo pipefail
umask 022
[ $# = 2 ] || { echo "usage: $0 EXECUTABLE FOLDER" >&2; exit 2; }
executable=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$("$executable" --version | cut -d' ' -f2)
name=kernlens-$version-$(uname -m)-linux
prefix=$work/$name
docs=share/doc/kernlens

"$executable" install "$prefix" >/dev/null
# Function names stay, for backtraces.
strip --strip-debug "$prefix/bin/kernlens"
mkdir -p "$prefix/$docs"
cp -R README.md docs examples editors "$prefix/$docs"
cp LICENSE "$prefix/$docs/copyright"
find "$prefix" -name __pycache__ -prune -exec rm -r {} +
tar -C "$work" --owner=0 --group=0 --sort=name -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"

command -v dpkg-deb >/dev/null || exit 0
root=$work/debian/kernlens
mkdir -p "$root/DEBIAN"
mv "$prefix" "$root/usr"
mv "$root/usr/share/zsh/"{site-functions,vendor-completions}
gzip -9n "$root"/usr/share/man/man1/*
# dpkg-shlibdeps works only in a source package.
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O "$root"/usr/bin/kernlens "$root"/usr/lib/kernlens/lib* | cut -d= -f2-)
architecture=$(dpkg --print-architecture)
sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@LIBRARIES@/$libraries/" \
  -e "s/@SIZE@/$(du -sk "$root/usr" | cut -f1)/" packaging/control >"$root/DEBIAN/control"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
deb=$out/kernlens_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$deb" >/dev/null
echo "$deb"
