# shellcheck shell=bash disable=SC2154
# Packs what scripts/certify needs on a machine that has only a driver, glibc, and perhaps PyTorch.

# make_bundle FILE
make_bundle() {
    need_packages "${build_packages[@]}" "${test_packages[@]}"
    build_project -DSAMEBITS_TESTS=ON -DSAMEBITS_BENCH=ON
    local stage=$build/bundle/samebits-certify programs=(samebits bench_kernels check_arithmetic)
    local carried=$stage/carried item name path
    rm -rf "$stage" && mkdir -p "$carried"/{bin,lib,include,cxx}
    (cd "$root" && cp -r CHANGELOG.md CMakeLists.txt LICENSE README.md bench cl docs include scripts src tests "$stage")
    (cd "$build" && cp "${programs[@]}" "$carried/bin")
    quietly cmake --install "$build" --prefix "$carried/installed"
    find "$carried/installed" -name '*.a' -delete
    while read -r name _ path _; do
        case $name in
        libc.so* | libm.so* | libdl.so* | libpthread.so*) ;;
        # A driver may need a newer C++ library than ours, so these stay apart.
        libstdc++* | libgcc_s*) cp -L "$path" "$carried/cxx" ;;
        *) cp -L "$path" "$carried/lib" && ln -sf "$name" "$carried/lib/${name%%.so*}.so" ;;
        esac
    done < <(cd "$build" && ldd "${programs[@]}" | grep ' => /')
    for item in CL nettle csv.h jansson.h jansson_config.h utf8proc.h clblast_c.h; do
        path=$(package_file "/usr/include/$item")
        [[ -e $path ]] || path=$(package_file "/usr/include/$(uname -m)-linux-gnu/$item")
        cp -rL "$path" "$carried/include"
    done
    cp -rL "$(package_file "/usr/include/$(uname -m)-linux-gnu/nettle")" "$carried/include" 2>/dev/null || true
    # The Python package needs cffi, whose compiled module has another name for each Python.
    for item in 3.10 3.11 3.12 3.13 3.14; do
        quietly python3 -m pip install --no-compile --target "$stage/src/python" --python-version "$item" \
            --only-binary :all: cffi==2.0.0 pycparser==2.23
    done
    tar -czf "$1" -C "$build/bundle" samebits-certify
    local bytes
    bytes=$(stat -c %s "$1")
    ((bytes < 64 << 20)) || die "the bundle has $bytes bytes, and the limit is 64 MiB"
    say "wrote $1 ($((bytes >> 10)) KiB); unpack it on the other machine, and run samebits-certify/scripts/certify"
}
