"""Plugins: user-defined functions and classes, their loading, and their transfer to workers.

A `PluginReference` setting holds only a name, and no code runs until `load_plugin` is called.
A reference parsed from JSON, as in a stored run, has `load_disabled` set and never loads code.
"""

import pickle
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, Self

from pydantic_core import core_schema

from worlds.errors import UserError, suggest_name
from worlds.readers.paths import suggest_file
from worlds.source_hash import PROJECT_PACKAGES

# FILE.py:Name or module:Name
_REFERENCE_PATTERN = re.compile(r"(?:[^\x00-\x1f]+\.(?i:py)|[\w.]+):[^\W\d][\w.]*")
_SITE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


@dataclass(frozen=True, eq=False)
class Plugin:
    """A user's function or class. It is pickled by value, so workers need no copy of its file."""

    name: str
    target: Callable[..., Any]
    source_directory: Path  # modules imported from this directory are also user code

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        with self.wrap_errors():
            return self.target(*arguments, **options)

    @contextmanager
    def wrap_errors(self) -> Iterator[None]:
        """Convert any exception in the block to a UserError that names this plugin."""
        with _wrap_plugin_errors(self.name, self.source_directory):
            yield

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        from worlds.pickling import pickle_code

        with ExitStack() as stack:
            for module in _list_user_modules(self.source_directory):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                pickled_target = pickle_code(self.target)
            except Exception as error:
                raise UserError(
                    f"your code {self.name} cannot be sent to other processes: {error}. "
                    "Open files and connections inside the function or the class."
                ) from error
        return _unpickle_plugin, (self.name, pickled_target, self.source_directory)


class PluginReference(str):
    """A setting's value: `FILE.py:Name`, `module:Name`, or the name of a callable that was passed.

    In the last case, `preloaded_plugin` holds the callable.
    """

    preloaded_plugin: Plugin | None = None
    load_disabled = False

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            lambda value, info: cls.from_value(value, load_disabled=info.mode == "json"),
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.to_string_ser_schema(),
        )

    @classmethod
    def from_value(cls, value: Any, load_disabled: bool = False) -> Self:
        """Convert a name or a callable. `load_disabled` applies only to a name."""
        if isinstance(value, cls):
            return value
        if callable(value):
            return cls._from_callable(value)
        if not (isinstance(value, str) and _REFERENCE_PATTERN.fullmatch(value.strip())):
            raise ValueError("name your own code as FILE.py:Name or module:Name")
        reference = cls(value.strip())
        reference.load_disabled = load_disabled
        return reference

    @classmethod
    def _from_callable(cls, target: Callable[..., Any]) -> Self:
        definition: Any = target.func if isinstance(target, partial) else target
        if not hasattr(definition, "__name__"):
            definition = type(definition)
        module_name = definition.__module__ or "__main__"
        member_name = re.sub(r"\W", "", definition.__name__)
        reference = cls(f"{module_name}:{member_name}")
        top_level_module = sys.modules.get(module_name.partition(".")[0])
        directory = _find_import_directory(top_level_module) if top_level_module else None
        reference.preloaded_plugin = Plugin(str(reference), target, directory or Path.cwd())
        return reference

    @property
    def source_path(self) -> Path | None:
        """The path in `FILE.py:Name`, or None for `module:Name`."""
        source = self.rpartition(":")[0]
        return Path(source) if source.lower().endswith(".py") else None

    def load_plugin(self) -> Plugin:
        """Execute the file or import the module, and return the named member.

        With `load_disabled`, run no code and return a plugin that raises UserError when called.
        """
        if self.preloaded_plugin:
            return self.preloaded_plugin
        name = str(self)
        source, _, member_name = self.rpartition(":")
        path = self.source_path
        directory = path.resolve().parent if path else Path.cwd()
        if self.load_disabled:
            return Plugin(name, _raise_load_disabled, directory)
        with _prepend_to_sys_path(directory), _wrap_plugin_errors(name, directory):
            target: Any = _execute_file(path) if path else _import_plugin_module(source, name)
        for attribute in member_name.split("."):
            if not hasattr(target, attribute):
                hint = _suggest_member(attribute, target)
                raise UserError(f"{source}: it defines no {member_name!r}.{hint}")
            target = getattr(target, attribute)
        if not callable(target):
            raise UserError(f"{source}: {member_name!r} is not a function or a class.")
        return Plugin(name, target, directory)


def _execute_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.{suggest_file(path)}")
    module = ModuleType("zorbi_plugin_" + re.sub(r"\W", "_", path.stem))
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # dataclasses look up their module there
    exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    return module


def _import_plugin_module(module_name: str, plugin_name: str) -> ModuleType:
    try:
        return import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the module exists, but one of its imports does not
        raise UserError(
            f"{plugin_name}: there is no module {error.name!r}. Name a file as FILE.py:Name."
        ) from None


def _suggest_member(requested_name: str, namespace: Any) -> str:
    """Return a hint from the callables that `namespace` defines, ignoring those it imports."""
    module_name = getattr(namespace, "__name__", None)
    defined_names = [
        name
        for name, value in getattr(namespace, "__dict__", {}).items()
        if callable(value) and getattr(value, "__module__", "") == module_name
    ]
    return f" {suggest_name(requested_name, defined_names)}" if defined_names else ""


def _raise_load_disabled(*_arguments: Any, **_options: Any) -> NoReturn:
    raise UserError("This run used your own code, and zorbi never loads code from a stored run.")


@contextmanager
def _prepend_to_sys_path(directory: Path) -> Iterator[None]:
    sys.path.insert(0, str(directory))
    try:
        yield
    finally:
        sys.path.remove(str(directory))


@contextmanager
def _wrap_plugin_errors(plugin_name: str, source_directory: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ").rstrip(".")
        location = _format_error_location(error, source_directory)
        raise UserError(f"your code {plugin_name} raised {cause}{location}.") from error


def _format_error_location(error: BaseException, source_directory: Path) -> str:
    """Describe the innermost traceback frame in user code, or return "" if there is none."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == "<dynamic-code>":  # cloudpickle drops file names
            return f" (in {frame.name}, line {frame.lineno})"
        path = Path(frame.filename)
        if _is_user_file(path, source_directory):
            return f" ({path.name}, line {frame.lineno})"
    return ""


def _is_user_file(path: Path, source_directory: Path) -> bool:
    if not path.is_relative_to(source_directory) or _is_in_site_packages(path):
        return False
    return path.relative_to(source_directory).parts[0] not in PROJECT_PACKAGES


def _is_in_site_packages(path: Path) -> bool:
    return not _SITE_DIRECTORY_NAMES.isdisjoint(path.parts)


def _find_import_directory(module: ModuleType) -> Path | None:
    """Return the directory from which a top-level Python source module or package was imported."""
    attributes = getattr(module, "__dict__", {})  # attribute access could trigger lazy imports
    if package_directories := list(attributes.get("__path__") or ()):
        return Path(package_directories[0]).parent
    path = Path(attributes.get("__file__") or "")
    return path.parent if path.suffix == ".py" else None


def _list_user_modules(directory: Path) -> list[ModuleType]:
    """Return the top-level modules imported from `directory`, which other nodes may not have."""
    if _is_in_site_packages(directory):
        return []
    return [
        module
        for name, module in list(sys.modules.items())
        if "." not in name and name not in PROJECT_PACKAGES and name not in sys.stdlib_module_names
        if _find_import_directory(module) == directory and module.__name__ == name
    ]


def _unpickle_plugin(name: str, pickled_target: bytes, source_directory: Path) -> Plugin:
    with _wrap_plugin_errors(name, source_directory):
        return Plugin(name, pickle.loads(pickled_target), source_directory)
