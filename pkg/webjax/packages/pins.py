"""What webjax knows about particular distributions."""

from webjax.packages.wheel import Release

LIBRARIES = ("optax", "equinox", "flax", "diffrax")
"""The playground has these, with all that they need."""
TOOLS = ("packaging", "resolvelib")
"""The resolver runs on these."""
LEFT_OUT = ("orbax-checkpoint", "tensorstore")
"""The second is compiled, and the first is of no use without it."""
PURE_FORM = ("markupsafe", "msgpack", "pyyaml")
"""These work without their compiled modules, so another platform's wheel will do."""
UNDECLARED = {"flax": ["opt-einsum"]}
"""What a library imports without declaring it, because real JAX brings it along."""
MODULES = {"orbax-checkpoint": "orbax", "pillow": "PIL", "scikit-learn": "sklearn", "opencv-python": "cv2"}
"""Where the name to import is not the distribution's."""

# The wheels that the tests run, which are tried before other versions: the file, its SHA-256, and what it needs.
_TESTED = """
absl_py-2.5.1-py3-none-any.whl
    721200f2f0e9960f2ca9dc3a2a706b201f5f75d812c158f059cbbe29eeafbdb8
diffrax-0.7.2-py3-none-any.whl
    1beee2f991cd049962fe3c89da28f933753aa66d80bef857533276c9f23301ed
    equinox jaxtyping lineax optimistix typing-extensions wadler-lindig
equinox-0.13.8-py3-none-any.whl
    ca004348533cc30a63ebe8823d7dd4bb626dce17743d40bbddb89b402ef2a240
    jaxtyping typing-extensions wadler-lindig
flax-0.12.8-py3-none-any.whl
    807931d369cbc716fc447801ab39cd6c3c2614d573387a2319a028675dd34fe5
    msgpack opt-einsum optax rich typing-extensions pyyaml treescope
jaxtyping-0.3.11-py3-none-any.whl
    8a4bedc4e3f963fa82df41bd13c7ebc2bad925601eb48614c65798f21329d4e3
    wadler-lindig
lineax-0.1.1-py3-none-any.whl
    2e399f1674773ab2ba54d76175a618977a554f47abd0a345198d53d92c07beb2
    equinox jaxtyping typing-extensions
markdown_it_py-4.4.0-py3-none-any.whl
    54aabf22be5c222fb6267aa11bed4c616658c7cee1ba0dc9bd87a1e3258395ad
    mdurl
mdurl-0.1.2-py3-none-any.whl
    84008a41e51615a49fc9966191ff91509e3c40b939176e643fd50a5c2196b8f8
msgpack-1.2.4-cp314-cp314-pyemscripten_2026_0_wasm32.whl
    06a0657a4110d563255006b7cb7147432f67827144e429c2cdb1c967548d1817
opt_einsum-3.4.0-py3-none-any.whl
    69bb92469f86a1565195ece4ac0323943e83477171b91d24c35afe028a90d7cd
optax-0.2.9-py3-none-any.whl
    ec037b3975685e2550f9cc4994feda1492162ff9b812a0ea5face18c8fdf2948
    absl-py
optimistix-0.1.0-py3-none-any.whl
    c8edda7bf7fe48839c93fcd72bce750c950ed9f7033158303150b7ab395add81
    equinox jaxtyping lineax typing-extensions
packaging-26.4-py3-none-any.whl
    81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
pygments-2.21.1-py3-none-any.whl
    25abec17e464ad42ce80606a0f2f9d9097c59868e168ec41f28620c1d74f15e6
pyyaml-6.0.5-cp314-cp314-macosx_11_0_arm64.whl
    cc7d000b00dad317f2a7498e5a1dad502aab02e1e174e6bd209e9c7b4eaece4b
resolvelib-1.2.1-py3-none-any.whl
    fb06b66c8da04172d9e72a21d7d06186d8919e32ae5ab5cdf5b9d920be805ac2
rich-15.0.0-py3-none-any.whl
    33bd4ef74232fb73fe9279a257718407f169c09b78a87ad3d296f548e27de0bb
    markdown-it-py pygments
treescope-0.1.11-py3-none-any.whl
    40a9f38ac5c799f6b8763e2b35928afb988fe2dac6fb872fadd1e0bbc21f33f7
typing_extensions-4.16.0-py3-none-any.whl
    481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
wadler_lindig-0.1.8-py3-none-any.whl
    8671e8c98449ae3f4e4ba720eccd63a502b3983042f8d112b49a9c6be49e8d92
"""
_ROWS = [row.split() for row in _TESTED.replace("\n ", " ").strip().splitlines()]
TESTED = {release.name: release for release in (Release.of(row[0], sha256=row[1]) for row in _ROWS)}
NEEDS = {name: row[2:] for name, row in zip(TESTED, _ROWS)}
