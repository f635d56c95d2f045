"""Every use of numba's private names, so that a new release of numba can break only this file.

It has the compiler's options and passes, the saving and loading of machine code, and the few
operations that we write in LLVM's own terms. A failure to save or load only costs time, so the
names for those are imported inside the functions, whose caller catches the error.
"""

import json
import re
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import llvmlite.binding
import numba
from llvmlite import ir
from numba import njit, typeof, types
from numba.core import cgutils, config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic, lower_builtin, lower_cast, type_callable

from gensmooth.core.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])


class _Whole(JITCodeLibrary):
    """The LLVM code of a function that Python calls, with copies of all its callees."""

    def add_ir_module(self, module: Any) -> None:
        for function in (function for function in module.functions if function.blocks):
            # The wrapper only unpacks arguments, yet it takes as long to optimise as the loop.
            is_wrapper = function.name.startswith("_ZN7cpython")
            # On Intel's processors LLVM would leave half of each AVX-512 register idle.
            wanted = ["optnone", "noinline"] if is_wrapper else ['"prefer-vector-width"="512"']
            set.update(function.attributes, wanted)
        super().add_ir_module(module)  # type: ignore[no-untyped-call]


class _Part(_Whole):
    """The LLVM code of a callee. Each caller finishes its own copy, so it gets no machine code."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        # numba still writes to the global variable through which the function reaches Python.
        names = [v.name for v in self._final_module.global_variables if "NumbaEnv" in v.name]
        variables = "\n".join(f'@"{name}" = common global ptr null' for name in names)
        self._codegen._add_module(llvmlite.binding.parse_assembly(variables))
        self._finalized = True


class _WholeCompiler(Compiler):
    library_class = _Whole

    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = self.library_class(target.codegen(), "gensmooth")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)  # type: ignore[no-untyped-call]


class _PartCompiler(_WholeCompiler):
    library_class = _Part


_AS_A_PART = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _PartCompiler}
INLINED: Any = {"error_model": "numpy", "forceinline": True, "_nrt": False, **_AS_A_PART}
"""The options for what is called inside a loop, which a real call would keep scalar."""
LOOP: Any = {"nogil": True, "_nrt": False}
"""The options for a loop. Other threads run meanwhile, so one of them can obey Ctrl-C."""
ALLOCATES: Any = {"_nrt": True}
"""The options for code that makes arrays. Only that counts references to them, as each count is an
atomic instruction, and in a short step those take longer than the arithmetic."""
COMPILER_ERRORS = (NumbaError, UnsupportedBytecodeError)


class MachineCode(NamedTuple):
    """A function, compiled for arguments of some types."""

    call: Callable[..., Any]
    address: int
    """For other compiled code to call it by."""
    returns: bool
    """Whether its result is anything but None."""
    compilation: Any = None
    """numba's CompileResult, unless the code was loaded."""


class Compilable:
    """A Python function with its options, which compiled code can call or take as an argument."""

    def __init__(self, py_func: Any, **options: Any) -> None:
        self.py_func = py_func
        self.jit_options: Any = {"error_model": "numpy", **_AS_A_PART, **options}

    def compile_for(self, arguments: tuple[Any, ...]) -> MachineCode:
        """Compile the function for the types of these arguments.

        NUMBA_DISABLE_JIT is overridden, since our kernels have no form in plain Python.
        """
        settings: Any = config
        before, settings.DISABLE_JIT = settings.DISABLE_JIT, False
        try:
            as_a_whole = {"no_cpython_wrapper": False, "pipeline_class": _WholeCompiler}
            dispatcher = njit(**self.jit_options | as_a_whole)(self.py_func)
            dispatcher.compile(tuple(map(typeof, arguments)))
        finally:
            settings.DISABLE_JIT = before
        [result] = dispatcher.overloads.values()
        address = result.library.get_pointer_to_function(result.fndesc.mangled_name)
        returns = result.signature.return_type != numba.none
        return MachineCode(result.entry_point, address, returns, result)

    @cached_property
    def _callee(self) -> Any:
        """The form for compiled callers."""
        return njit(**self.jit_options)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        return typeof(self._callee)


def compiler_identity() -> str:
    """Describe what decides the machine code, beside the source: versions, processor, settings."""
    from numba.core.registry import cpu_target

    settings = {k: v for k, v in vars(config).items() if k.isupper() and "NUM_THREADS" not in k}
    processor = cpu_target.target_context.codegen().magic_tuple()
    return repr((numba.__version__, llvmlite.__version__, processor, sorted(settings.items())))


def serialised(code: MachineCode) -> bytes | None:
    """Return fresh code as bytes, or None if it refers to objects of this process."""
    library, about = code.compilation.library, code.compilation.fndesc
    if library.has_dynamic_globals or code.compilation.environment.consts:
        return None
    _, _, (object_code, _) = library.serialize_using_object_code()
    head = [about.llvm_cpython_wrapper_name, about.mangled_name, about.env_name, code.returns]
    return json.dumps(head).encode() + b"\n" + object_code


def deserialised(content: bytes) -> MachineCode:
    """Load serialised code, in an engine of its own: numba's names are unique only in a process."""
    from numba import _dynfunc  # type: ignore[attr-defined]
    from numba.core.codegen import JITCPUCodegen
    from numba.core.registry import cpu_target
    from numba.core.runtime.nrt import rtsys

    head, _, object_code = content.partition(b"\n")
    wrapper, name, environment_name, returns = json.loads(head)
    rtsys.initialize(cpu_target.target_context)
    codegen = JITCPUCodegen(wrapper)
    engine = codegen._engine._ee
    engine.add_object_file(llvmlite.binding.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    environment = _dynfunc.Environment({})
    codegen.set_env(environment_name, environment)
    address = engine.get_function_address(wrapper)
    call = _dynfunc.make_function(sys.modules[__name__], wrapper, "", address, environment, codegen)
    return MachineCode(call, engine.get_function_address(name), returns)


def compiler_message(error: Exception, file: str) -> tuple[list[int | None], str]:
    """Return the line of `file` that an error of the compiler names, if any, and a short message.

    numba's message runs to pages, with the cause and the innermost place first.
    """
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    stem = re.escape(file.rpartition("/")[2])
    place = re.search(rf'{stem}(?:", line | \()(\d+)', text)
    causes = (line.strip() for line in text.splitlines() if not line.startswith("Failed in "))
    cause = re.sub(r"Record\(.*\)", "the state", next(filter(None, causes), ""))[:200]
    advice = "Keep to what numba supports, or give the Method compiles=False"
    return [int(place[1])] if place else [], f"this cannot be compiled. {cause}\n{advice}"


@cast(Callable[[Any], Any], intrinsic)
def call_address(_: Any, address: Any, arguments: Any, like: Any) -> Any:
    """Call the kernel at this address, in compiled code. Its result has the type of `like`."""
    kinds = list(arguments)
    if any(x.layout != "C" or x.dtype != types.float64 for x in kinds[::2]):
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention = context.call_conv
        kernel = builder.inttoptr(values[0], convention.get_function_type(like, kinds).as_pointer())
        given = cgutils.unpack_tuple(builder, values[1])
        status, result = convention.call_function(builder, kernel, like, kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return like(address, arguments, like), generate


@cast(Callable[[Any], Any], intrinsic(prefer_literal=True))
def whole_power(_: Any, base: Any, exponent: Any) -> Any:
    """Return xⁿ for a constant n ≥ 1, in compiled code. For `**` numba compiles a general loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        square, product = arguments[0], context.get_constant(types.float64, 1.0)
        for digit in reversed(f"{exponent.literal_value:b}"):
            product = builder.fmul(product, square) if digit == "1" else product
            square = builder.fmul(square, square)
        return product

    return types.float64(types.float64, exponent), generate


@cast(Callable[[Any], Any], intrinsic)
def scratch(_: Any, size: Any) -> Any:
    """Return an empty vector as long as this tuple, in compiled code.

    It goes on the stack, and so into registers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.make_array(signature.return_type)(context, builder)
        data = cgutils.alloca_once(builder, context.get_value_type(types.float64), size=size.count)
        length, width = (context.get_constant(types.intp, n) for n in (size.count, 8))
        context.populate_array(
            vector, data=data, shape=[length], strides=[width], itemsize=width, meminfo=None
        )
        return vector._getvalue()

    return types.float64[::1](size), generate


LANES = 32
"""The length of the vectors of `add_product`. They fit the registers of any processor."""


@cast(Callable[[Any], Any], intrinsic)
def add_product(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Add factor·vector to `total`, lane by lane, in compiled code. The factor may be a number.

    A loop would first test whether the three overlap, and that takes as long as the arithmetic.
    """
    whole = ir.VectorType(ir.DoubleType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def place(k: int) -> Any:
            array = context.make_array(signature.args[k])(context, builder, arguments[k])
            return builder.bitcast(array.data, whole.as_pointer())

        def lanes(k: int) -> Any:
            if isinstance(signature.args[k], types.Array):
                return builder.load(place(k), align=8)
            first = builder.insert_element(whole(ir.Undefined), arguments[k], ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        builder.store(builder.fadd(lanes(0), builder.fmul(lanes(1), lanes(2))), place(0), align=8)

    return types.void(total, factor, vector), generate


@cast(Callable[[Any], Any], intrinsic)
def prefetch(_: Any, vector: Any) -> Any:
    """Have the processor start to fetch a vector of `LANES` floats, in compiled code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, number = (
            context.make_array(vector)(context, builder, arguments[0]).data,
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [data.type, number, number, number])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, LANES, 8):
            # To be read, into the second cache, as data.
            builder.call(fetch, [builder.gep(data, [number(line)]), *map(number, (0, 2, 1))])

    return types.void(vector), generate


def compiles_to_indices(function: Function) -> Function:
    """Make `function(vector)` mean `range(len(vector))` in compiled code."""

    def result_type(vector: Any) -> Any:
        is_sized = isinstance(vector, types.Array | types.BaseTuple)
        return types.range_state64_type if is_sized else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A part of the state has its length in its type, which lets the compiler unroll the loop.
        [vector] = signature.args
        if isinstance(vector, types.NestedArray):
            length = context.get_constant(types.int64, vector.shape[0])
        else:
            length = context.get_function(len, types.int64(vector))(builder, arguments)
        return context.get_function(range, signature.return_type(types.int64))(builder, [length])

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, types.Any)(generate)
    return function


def compiles_to_record(function: Function) -> Function:
    """Make `function(floats, dtype)` copy the floats to a record on the stack, in compiled code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        record, double = signature.return_type, context.get_value_type(types.float64)
        count = context.get_constant(types.intp, record.size // 8)
        numbers = context.make_array(signature.args[0])(context, builder, arguments[0])
        copy = cgutils.alloca_once(builder, double, size=count)
        cgutils.raw_memcpy(builder, copy, numbers.data, count, 8)
        return builder.bitcast(copy, context.get_value_type(record))

    type_callable(function)(lambda _: lambda numbers, layout: layout.dtype)
    lower_builtin(function, types.Array, types.DType)(generate)
    return function


# numba's types allow these two conversions, but it has no code for them. `s.x = s.y - s.g` needs
# the first, and a variable that is now a part of the state and now a new vector needs the second.
@lower_cast(types.Array, types.NestedArray)  # type: ignore[untyped-decorator]
def _into_the_state(context: Any, builder: Any, source: Any, target: Any, vector: Any) -> Any:
    length = target.shape[0]

    def check(vector: Array) -> None:
        if len(vector) != length:
            raise ValueError("a vector of the state must keep its length")
        if length > 1 and vector.strides[0] != 8:
            raise ValueError("a vector with gaps, such as v[::-1], needs .copy() to be assigned")

    context.compile_internal(builder, check, types.none(source), [vector])
    return vector


@lower_cast(types.NestedArray, types.Array)  # type: ignore[untyped-decorator]
def _out_of_the_state(context: Any, builder: Any, source: Any, target: Any, vector: Any) -> Any:
    return vector
