# shellcheck shell=bash
# What the scripts that build snn share: installing what is missing, and building. To be sourced.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${SNN_BUILD:-$root/build}")

# Installs those of the given Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian. If the build fails, install your system's counterparts of: $*" >&2
        return
    fi
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing ${missing[*]}"
    # One unreachable source must not stop us; if it mattered, the installation says so.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the packages that provide what is missing of the build's own needs. Programs may come from anywhere.
install_build_tools() {
    local packages=(zlib1g-dev libutf8proc-dev pkgconf libprotobuf-c-dev protobuf-c-compiler libjansson-dev)
    command -v cc >/dev/null && command -v make >/dev/null || packages+=(build-essential)
    command -v cmake >/dev/null || packages+=(cmake)
    install_packages "${packages[@]}"
}

# Unpacks Debian's source packages into the current folder. The system's own lists stay as they are.
fetch_sources() {
    local key=/usr/share/keyrings/debian-archive-keyring.gpg
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
               -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p lists/partial
    apt-get indextargets --no-release-info --format "deb-src [signed-by=$key] \$(REPO_URI) \$(RELEASE) main" |
        grep -E '/debian/ [a-z]+ main$' | sort -u >sources.list
    "${apt[@]}" update
    "${apt[@]}" source --download-only "$@"
    for package; do
        mkdir -p "$package"
        tar -xf "$package"_*.orig.tar.*[z2] -C "$package" --strip-components 1
    done
}

has_gpu() {
    nvidia-smi -L 2>/dev/null | grep -q '^GPU'
}

# The CUDA Toolkit's installer leaves its folder off the path.
has_nvcc() {
    command -v nvcc >/dev/null || PATH=$PATH:/usr/local/cuda/bin
    command -v nvcc >/dev/null
}

# Succeeds if there is a GPU and nvcc to build for it. A missing nvcc comes from NVIDIA's packages on PyPI, into the
# build folder; they hold CUDA 13 only, so the driver must be as new.
prepare_for_gpu() {
    has_gpu || return 1
    has_nvcc && return
    local toolkit=$build/cuda/nvidia/cu13
    if [[ ! -e $toolkit/lib/libcudart.so && $(nvidia-smi) =~ CUDA\ Version:\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 13)); then
        install_packages python3-pip g++
        echo "Installing nvcc in $toolkit"
        PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --upgrade --target "$build/cuda" \
            'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*' &&
            ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so" # by which CMake knows a toolkit
    fi
    PATH=$PATH:$toolkit/bin
    command -v nvcc >/dev/null && return
    echo "There is a GPU but no nvcc, so this build is for the CPU. The GPU needs the CUDA Toolkit 12 or 13." >&2
    return 1
}

# Configures $build with the given CMake options, and builds it.
build_snn() {
    cmake -S "$root" -B "$build" "$@"
    cmake --build "$build" --parallel "$(nproc)"
}
