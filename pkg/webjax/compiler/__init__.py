"""The fusing compiler.

    jaxpr --lowering--> graph --roots, bodies--> scalar bodies --fusion--> kernels --planning--> steps

`wgsl` then turns kernels into shaders, and `memory` assigns the steps' buffers.
"""
