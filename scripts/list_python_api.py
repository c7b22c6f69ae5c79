"""Prints the Python package's public API, a fact a line. Usage: list_python_api.py [MODULE...]

A new name or a new optional argument only adds lines. Any other change also takes one away.
Type annotations, and the attributes that a constructor sets, are not recorded.
"""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from inspect import Parameter
from typing import Any

# The names in these modules' __all__ are public. The last two modules need PyTorch and spaCy.
MODULES = ("samebits", "samebits.torch", "samebits.spacy")
# Users get a DeviceArray from to_device or from an op, and never construct one.
INTERNAL = ("samebits.DeviceArray.__init__",)


def function_lines(name: str, function: Callable[..., Any], bound: bool = False) -> Iterator[str]:
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in variadic]
    yield f"{name} requires ({', '.join(required)})"
    for position, parameter in enumerate(parameters):
        text = str(parameter.replace(annotation=Parameter.empty))
        if parameter.kind in (Parameter.KEYWORD_ONLY, Parameter.VAR_KEYWORD):
            yield f"{name} keyword {text}"
        elif parameter.kind is Parameter.POSITIONAL_ONLY:
            yield f"{name} argument {position} {text}, by position only"
        else:
            yield f"{name} argument {position} {text}"


def member_lines(name: str, owner: type, key: str) -> Iterator[str]:
    member = inspect.getattr_static(owner, key)
    if inspect.isfunction(member):
        yield from function_lines(name, member, bound=True)
    elif isinstance(member, classmethod | staticmethod):
        yield f"{name} is called on the class"
        yield from function_lines(name, getattr(owner, key))
    elif not key.startswith("_"):
        is_attribute = inspect.isdatadescriptor(member)
        yield f"{name} is an attribute" if is_attribute else f"{name} = {member!r}"


def class_lines(name: str, owner: type, public: dict[str, Any]) -> Iterator[str]:
    yield f"{name} is a class"
    for base in owner.__mro__[1:-1]:
        if base.__module__ == "builtins":
            yield f"{name} derives from {base.__name__}"
        yield from (f"{name} derives from {other}" for other in public if public[other] is base)
    package = name.split(".")[0]
    keys = {
        key for base in owner.__mro__ if base.__module__.startswith(package) for key in vars(base)
    }
    for key in keys:
        is_private = key.startswith("_") and not key.endswith("__")
        if not is_private and f"{name}.{key}" not in INTERNAL:
            yield from member_lines(f"{name}.{key}", owner, key)


def module_lines(module_name: str) -> Iterator[str]:
    module = importlib.import_module(module_name)
    yield f"{module_name} is a module"
    if hasattr(module, "__path__") and importlib.util.find_spec(f"{module_name}.__main__"):
        yield f"{module_name} runs with python -m"
    if hasattr(module, "__version__"):  # Its value changes with each release.
        yield f"{module_name}.__version__ is a {type(module.__version__).__name__}"
    public = {f"{module_name}.{key}": getattr(module, key) for key in module.__all__}
    for name, value in public.items():
        if inspect.isclass(value) and issubclass(value, Enum):
            yield from (f"{name}.{member.name} is a member of an enum" for member in value)
        elif inspect.isclass(value):
            yield from class_lines(name, value, public)
        elif inspect.ismodule(value):
            yield f"{name} is a module"
        elif callable(value):
            yield from function_lines(name, value)
        else:
            yield f"{name} = {value!r}"


def main() -> None:
    for module_name in sys.argv[1:] or MODULES:
        print("\n".join(sorted(module_lines(module_name))))


if __name__ == "__main__":
    main()
