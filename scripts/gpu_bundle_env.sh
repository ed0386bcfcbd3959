# Source this from the bundle's folder. Then: python3 -m webjax.cli run FILE --host node
if [ -x runtime/node ]; then
    export PYTHONPATH="$PWD/pkg${PYTHONPATH:+:$PYTHONPATH}"
    export WEBJAX_CACHE="$PWD/runtime/cache"
    export WEBJAX_NODE="$PWD/runtime/node"
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$PWD/runtime/lib"

    # Containers often mount NVIDIA's driver here, where the Vulkan loader does not look.
    if [ -f /usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json ]; then
        export VK_DRIVER_FILES="${VK_DRIVER_FILES:-/usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json}"
        export __EGL_VENDOR_LIBRARY_DIRS="/usr/local/nvidia/share/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"
        export LD_LIBRARY_PATH="$LD_LIBRARY_PATH:/usr/local/nvidia/lib64"
    fi
else
    echo "env.sh: change to the bundle's folder first" >&2
    false
fi
