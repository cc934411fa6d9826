"""Machine code is made only for the kernels that are called from outside.

numba optimises each function that a kernel calls, its own `max` and `np.empty` among them, and
makes machine code for it. It then copies the function into the caller and does all that again, at
every level of calls. Here a function stays LLVM's intermediate code until its address is wanted.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import lookup_environment


class DeferredLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One function's code, with that of the functions which it calls."""

    deferred = True
    _compiled_object = None

    def make_machine_code(self) -> None:
        with global_compiler_lock:
            if not self.deferred:
                return
            self._ensure_finalized()
            self._shared_module = None
            super()._optimize_final_module()
            super()._finalize_final_module()
            self.deferred = False
            for variable in self._final_module.global_variables:
                if (environment := lookup_environment(variable.name)) is not None:
                    self._codegen.set_env(variable.name, environment)

    def get_pointer_to_function(self, name: str) -> int:
        """numba asks every function for its entry from Python, and takes 0 to mean none."""
        self._ensure_finalized()
        if self.deferred and any(one.name == name for one in self.get_defined_functions()):
            self.make_machine_code()
        return 0 if self.deferred else int(super().get_pointer_to_function(name))

    @property
    def codegen(self) -> Any:
        return self if self.deferred else self._codegen

    def set_env(self, name: str, environment: Any) -> None:
        """Stands in for the code generator's method, while there is no memory to write to."""

    def add_ir_module(self, module: Any) -> None:
        # numba wraps even its own `max` for callers in C, and no kernel has any.
        if module.name != "cfunc_wrapper":
            super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        """Left to `make_machine_code`, or to the caller's."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        # Only code from the cache comes with machine code.
        if self._compiled_object:
            self.deferred = False
            super()._finalize_final_module()


@contextmanager
def deferring(codegen: Any) -> Iterator[None]:
    """The lock keeps other people's functions, compiled on other threads, as numba has them."""
    with global_compiler_lock:
        usual, codegen._library_class = codegen._library_class, DeferredLibrary
        try:
            yield
        finally:
            codegen._library_class = usual
