"""The `zorbi pomdp` commands."""

import inspect
import json
import os
import re
import time
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worlds.errors import UserError
from zorbi.cli.options import OverwriteOption

if TYPE_CHECKING:
    from zorbi.pomdp import Controller, Model

app = typer.Typer(no_args_is_help=True, help="Solve POMDPs by flat or hierarchical methods.")


def _declare_option(flag: str, metavar: str, help_text: str, panel: str | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text, rich_help_panel=panel)


_SOURCE_HELP = "A .pomdp file, a Gymnasium environment such as Taxi-v4, or a small world."
_METHOD_HELP = (
    "For hidden states: point-based, polca+, hansen-zhou, em, plain-em, nlp, recursive or hpomdp. "
    "For observed ones: policy-iteration, options, polca or bottom-up. Default: the first that "
    "supports the model and the other options."
)
SourceArgument = Annotated[str, typer.Argument(metavar="FILE", help=_SOURCE_HELP)]
ControllerArgument = Annotated[
    Path, typer.Argument(metavar="CONTROLLER.json", help="A file from `solve --out`.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
SeedOption = Annotated[int, _declare_option("--seed", "N", "The random seed.")]
DrawingOption = Annotated[
    Path | None, _declare_option("--draw", "FILE", "Draw the controller: .png, .svg, .pdf or .dot.")
]


def _load_model(
    source: str,
    discount: Annotated[
        float | None, _declare_option("--discount", "X", "Replace the model's discount.", "Model")
    ] = None,
    env: Annotated[
        list[str] | None,
        _declare_option("--env", "NAME=VALUE", "An argument of the environment.", "Model"),
    ] = None,
    goal: Annotated[
        str | None,
        _declare_option("--goal", "X,Y", "A world's goal. Default: its last cell.", "Model"),
    ] = None,
    start: Annotated[
        str | None,
        _declare_option("--start", "X,Y", "A world's start. Default: any other cell.", "Model"),
    ] = None,
    trans_prob: Annotated[
        float | None,
        _declare_option("--trans-prob", "P", "Probability of no slip in a world.", "Model"),
    ] = None,
    sensor_noise: Annotated[
        float | None,
        _declare_option("--sensor-noise", "P", "Probability of a wrong observation.", "Model"),
    ] = None,
) -> Model:
    from zorbi.pomdp import load

    return load(
        source,
        discount=discount,
        env=dict(map(_parse_env_argument, env or [])),
        goal=None if goal is None else _parse_cell("--goal", goal),
        start=None if start is None else _parse_cell("--start", start),
        trans_prob=trans_prob,
        sensor_noise=sensor_noise,
    )


def _register_command(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that registers command `name`, with the options of `_load_model`."""
    return lambda function: app.command(name)(_add_model_options(function))


def _add_model_options(function: Callable[..., None]) -> Callable[..., None]:
    """Replace `**model_options` in the signature of `function` by those of `_load_model`."""
    *command_options, _keywords = inspect.signature(function).parameters.values()
    model_signature = inspect.signature(_load_model, annotation_format=Format.FORWARDREF)
    _source, *model_options = model_signature.parameters.values()
    function.__signature__ = inspect.Signature(command_options + model_options)  # type: ignore[attr-defined]
    function.__annotations__ = {
        parameter.name: parameter.annotation for parameter in command_options + model_options
    }
    return function


@_register_command("solve")
def solve_model(
    source: SourceArgument,
    method: Annotated[str | None, _declare_option("--method", "NAME", _METHOD_HELP)] = None,
    seconds: Annotated[
        float, _declare_option("--seconds", "S", "Time limit of the whole command.")
    ] = 30,
    precision: Annotated[
        float | None,
        _declare_option("--precision", "X", "Stop within this gap of the upper bound."),
    ] = None,
    tasks: Annotated[
        Path | None, _declare_option("--tasks", "FILE.toml", "A task hierarchy.")
    ] = None,
    nodes: Annotated[
        str | None, _declare_option("--nodes", "N,N", "Nodes on each level, lowest first.")
    ] = None,
    restarts: Annotated[
        int | None, _declare_option("--restarts", "N", "Maximum restarts of hierarchy discovery.")
    ] = None,
    seeded: Annotated[
        bool, typer.Option("--seeded", help="Initialize discovery from the flat solution.")
    ] = False,
    landmarks: Annotated[
        int | None, _declare_option("--landmarks", "N", "Number of regions in a world.")
    ] = None,
    seed: SeedOption = 0,
    output_path: Annotated[
        Path | None, _declare_option("--out", "FILE.json", "Save the controller.")
    ] = None,
    drawing_path: DrawingOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonFlag = False,
    **model_options: Any,
) -> None:
    """Find a controller, and print its exact value and an upper bound."""
    start_seconds = time.monotonic() - min(time.process_time(), 1)  # includes interpreter start-up
    from zorbi import pomdp

    _validate_output_paths(
        [output_path, drawing_path], [Path(source), tasks], overwrite, drawing_path
    )
    levels = () if nodes is None else _parse_integers("--nodes", nodes, "4,4")
    model = _load_model(source, **model_options)
    remaining_seconds = max(seconds * 0.97 - (time.monotonic() - start_seconds), seconds / 10)
    search_options: dict[str, Any] = {
        "nodes": levels,
        "restarts": restarts,
        "seeded": seeded,
        "landmarks": landmarks,
    }
    solution = pomdp.solve(
        model,
        method,
        seconds=remaining_seconds if seconds > 0 else seconds,
        precision=precision,
        seed=seed,
        tasks=tasks,
        **search_options,
    )
    if output_path:
        pomdp.write_controller(solution.controller, output_path)
    fields = {
        "value": solution.value,
        "upper_bound": solution.upper_bound,
        "method": solution.method,
        "stopped": solution.stopped,
    }
    fields |= {"seconds": round(time.monotonic() - start_seconds, 2), **solution.details}
    _print_report(model, solution.controller, fields, as_json)
    if drawing_path:
        pomdp.draw(solution.controller, drawing_path)


@_register_command("evaluate")
def evaluate_controller(
    source: SourceArgument,
    controller_path: ControllerArgument,
    drawing_path: DrawingOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonFlag = False,
    **model_options: Any,
) -> None:
    """Print a controller's exact value at the start belief."""
    from zorbi import pomdp

    _validate_output_paths([drawing_path], [Path(source), controller_path], overwrite, drawing_path)
    model = _load_model(source, **model_options)
    controller = pomdp.read_controller(controller_path, model)
    _print_report(model, controller, {"value": pomdp.evaluate(model, controller)}, as_json)
    if drawing_path:
        pomdp.draw(controller, drawing_path)


@_register_command("simulate")
def simulate_controller(
    source: SourceArgument,
    controller_path: ControllerArgument,
    episodes: Annotated[int, _declare_option("--episodes", "N", "Number of episodes.")] = 10_000,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    **model_options: Any,
) -> None:
    """Run a controller, and print its mean return with a 99% confidence interval."""
    from zorbi import pomdp

    model = _load_model(source, **model_options)
    controller = pomdp.read_controller(controller_path, model)
    estimate = pomdp.simulate(model, controller, episodes, seed)
    fields = {
        "mean": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "standard_error": estimate.standard_error,
        "episodes": estimate.episodes,
        "steps": estimate.steps,
    }
    _print_report(model, controller, fields, as_json)


@_register_command("convert")
def convert_model(
    source: SourceArgument,
    output_path: Annotated[Path, _declare_option("--out", "FILE.pomdp", "The file to write.")],
    overwrite: OverwriteOption = False,
    **model_options: Any,
) -> None:
    """Write a model as a .pomdp file."""
    from zorbi import pomdp

    _validate_output_paths([output_path], [Path(source)], overwrite)
    pomdp.write_pomdp(model := _load_model(source, **model_options), output_path)
    print(f"{model}\nWritten to {output_path}")


def _print_report(
    model: Model, controller: Controller, fields: dict[str, Any], as_json: bool
) -> None:
    if as_json:
        summary = {"nodes": len(controller), "shape": controller.shape, "discount": model.discount}
        print(json.dumps(fields | summary), flush=True)
        return
    print(f"{model}{'; its costs count as negative rewards' * model.is_cost}")
    tasks = fields.pop("tasks", {})
    for name, value in {"controller": controller, **fields}.items():
        print(f"  {name.replace('_', ' '):<15} {format(value, '.7g' * isinstance(value, float))}")
    for name, sizes in tasks.items():
        print(
            f"  task {name:<10} {', '.join(f'{count:,} {unit}' for unit, count in sizes.items())}"
        )


def _validate_output_paths(
    outputs: list[Path | None],
    inputs: list[Path | None],
    overwrite: bool,
    drawing_path: Path | None = None,
) -> None:
    """Raise UserError, before any long work, if an output is unwritable or would replace a file."""
    from zorbi.pomdp.drawing import validate_drawing_path

    if drawing_path:
        validate_drawing_path(drawing_path)
    used_paths = [path.resolve() for path in inputs if path]
    for path in filter(None, outputs):
        if path.resolve() in used_paths or os.path.isdir(path):  # noqa: PTH112 - it never raises
            raise UserError(f"{path}: this is a directory, or another of the command's files.")
        if os.path.lexists(path) and not overwrite:
            raise UserError(f"{path} already exists. Pass --overwrite to replace it.")
        if not os.access(path.parent, os.W_OK):
            raise UserError(f"{path}: the directory {path.parent} is missing or not writable.")
        used_paths.append(path.resolve())


def _parse_env_argument(text: str) -> tuple[str, Any]:
    """Parse NAME=VALUE. A value that is not JSON, `True` or `False` is a string."""
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--env {text}: expected NAME=VALUE, such as is_rainy=true.")
    try:
        return name, json.loads(value.lower() if value.lower() in ("true", "false") else value)
    except ValueError:
        return name, value


def _parse_integers(flag: str, text: str, example: str) -> tuple[int, ...]:
    if not re.fullmatch(r" *\d{1,9} *(, *\d{1,9} *)*", text):
        raise UserError(f"{flag} {text}: expected integers, such as {example}.")
    return tuple(map(int, text.split(",")))


def _parse_cell(flag: str, text: str) -> tuple[int, int]:
    x, *remaining = _parse_integers(flag, text, "3,7")
    if len(remaining) != 1:
        raise UserError(f"{flag} {text}: a cell is a column and a row, such as 3,7.")
    return x, remaining[0]
