"""Checks the OpenCL drivers, and the chosen device's arithmetic and results.

The C program's `devices` and `verify` do the work, and most of their messages name a remedy.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._library import prefix
from .child import Result, run
from .findings import Finding, Level

_SECONDS_FOR_ONE_DRIVER = 30
_PROBLEMS_SHOWN = 3
_LOAD = """import ctypes, sys
try: ctypes.CDLL(sys.argv[1])
except OSError as error: sys.exit(str(error))"""
_OTHER_DRIVER = "Update or reinstall the driver, or choose another device with SAMEBITS_DEVICE."


def _samebits(command: str, seconds: float, **variables: str) -> Result:
    return run([str(prefix() / "bin" / "samebits"), *command.split()], seconds, **variables)


def _json_of(result: Result) -> Any:
    """Returns None if there is no whole report. Drivers may print before and after it."""
    for start in re.finditer(r"^[\[{]$", result.output, re.MULTILINE):
        with suppress(ValueError):
            return json.JSONDecoder().raw_decode(result.output, start.start())[0]
    return None


def _messages_of(result: Result) -> list[str]:
    return re.findall("^samebits: (.*)", result.errors, re.MULTILINE)


def _registrations() -> list[str]:
    """Returns the files that register drivers, and the libraries that variables name."""
    folder = Path(os.environ.get("OPENCL_VENDOR_PATH") or "/etc/OpenCL/vendors")
    if chosen := os.environ.get("OCL_ICD_VENDORS"):
        if not os.path.isdir(chosen):
            # The loader looks for a file that is named without a path in its folder first.
            return [str(folder / chosen) if os.path.isfile(folder / chosen) else chosen]
        folder = Path(chosen)
    cpu_driver = os.environ.get("SAMEBITS_CPU_DRIVER")
    return sorted(map(str, folder.glob("*.icd"))) + ([cpu_driver] if cpu_driver else [])


def _reason_not_to_load(registration: str, seconds: float) -> str:
    library = registration
    if registration.endswith(".icd"):
        try:
            library = os.fsdecode(Path(registration).read_bytes()).partition("\n")[0]
        except OSError as error:
            return str(error.strerror)
    if not library or "\0" in library:
        return "it names no library"
    result = run([sys.executable, "-I", "-S", "-c", _LOAD, library], seconds)
    return result.with_last_errors(result.accident).strip() if result.status != 0 else ""


def _drivers_that_do_not_load(seconds: float) -> Iterator[Finding]:
    """The loader passes over these without a word."""
    for registration in _registrations():
        if reason := _reason_not_to_load(registration, seconds):
            text = f"the driver of {registration} does not load: {reason}"
            remedy = "Reinstall that driver, or remove the file or variable that names it."
            yield Finding(Level.WARNING, "drivers", text, remedy)


def _accident(result: Result, level: Level, seconds: float) -> Finding:
    """Reports a crash or a hang, and tries each driver alone to find the one at fault."""
    text = f"OpenCL {result.accident or f'ended the process with status {result.status}'}"
    alone = {
        registration: _samebits("devices --json", seconds, OCL_ICD_VENDORS=registration)
        for registration in _registrations()
    }
    faulty = {name: trial.accident for name, trial in alone.items() if trial.accident}
    sound = [name for name, trial in alone.items() if trial.status == 0]
    lines = [result.with_last_errors(text)]
    lines += [f"alone, the driver of {name} {accident}" for name, accident in faulty.items()]
    remedy = _OTHER_DRIVER
    if faulty and sound:
        remedy = (
            f"Update or remove that driver. Until then, set OCL_ICD_VENDORS={sound[0]} to use only "
            "one that works."
        )
    if result.status is None:
        remedy += " If the machine is merely slow, give a larger --timeout."
    return Finding(level, "drivers", "\n".join(lines), remedy)


def _name_of(device: dict[str, Any]) -> str:
    kind, memory = device["type"].upper(), device["memory_bytes"] / 2**30
    about = f"{kind}, {memory:.1f} GiB; {device['platform']}, driver {device['driver']}"
    return f"{device['name']} ({about})"


def _listed(devices: list[dict[str, Any]], later_messages: str) -> Iterator[Finding]:
    """Leaves out a device's error if a later finding has it."""
    for device in devices:
        text, error = f"{device['index']}: {_name_of(device)}", device.get("error")
        if not error:
            yield Finding(Level.OK, "drivers", text)
        elif error in later_messages:
            yield Finding(Level.SKIPPED, "drivers", f"{text} is not usable; see below")
        else:
            yield Finding(Level.WARNING, "drivers", f"{text} is not usable: {error}", _OTHER_DRIVER)


def _failure_to_open(message: str, devices: list[dict[str, Any]]) -> Finding:
    """An error in the search for a device has its remedy, and so has one that names a variable."""
    is_about_a_device = any(device.get("error") == message for device in devices)
    needs_remedy = is_about_a_device and not re.search(r"SAMEBITS_|POCL_", message)
    subject = "device" if devices else "drivers"
    return Finding(Level.PROBLEM, subject, message, _OTHER_DRIVER if needs_remedy else "")


def _arithmetic(device: dict[str, Any], warnings: list[str]) -> Iterator[Finding]:
    """The library's warnings are about software floating point, or else about the device."""
    if device["arithmetic"] != "soft":
        yield from (Finding(Level.WARNING, "device", warning) for warning in warnings)
        text = f"{device['arithmetic']}: {device['arithmetic_reason']}"
        yield Finding(Level.OK, "arithmetic", text)
        return
    remedy = f"Unset any variable that gives the driver build options. {_OTHER_DRIVER}"
    if os.environ.get("SAMEBITS_ARITHMETIC") == "soft":
        remedy = "Unset SAMEBITS_ARITHMETIC."
    yield Finding(Level.WARNING, "arithmetic", "\n".join(warnings), remedy)


def _results(device: dict[str, Any]) -> Finding:
    families = device["families"].values()
    total = sum(sum(counts.values()) for counts in families)
    if device["verdict"] == "equal":
        text = f"{total} brief cases give the expected bits; samebits verify runs all cases"
        return Finding(Level.OK, "verify", text)
    if wrong := sum(counts["different"] for counts in families):
        text = f"{wrong} of {total} brief cases give WRONG RESULTS on this device"
        remedy = (
            f"Do not train on it. {_OTHER_DRIVER} Please report this, with the output of "
            "samebits verify --json."
        )
    else:
        text = f"{len(device['problems'])} of {total} brief cases could not run"
        remedy = _OTHER_DRIVER
    text = "\n".join([text, *device["problems"][:_PROBLEMS_SHOWN]])
    return Finding(Level.PROBLEM, "verify", text, remedy)


def drivers_and_device(seconds: float) -> Iterator[Finding]:
    seconds_for_one = min(seconds, _SECONDS_FOR_ONE_DRIVER)
    yield from _drivers_that_do_not_load(seconds_for_one)
    verified = _samebits("verify --brief --json", seconds)
    report, messages = _json_of(verified), _messages_of(verified)
    if verified.accident or report is None:
        yield _accident(verified, Level.PROBLEM, seconds_for_one)
        return

    # This opens every device, so it can meet a faulty driver that the chosen device does not need.
    listing = _samebits("devices --json", seconds)
    if listing.accident:
        yield _accident(listing, Level.WARNING, seconds_for_one)
    devices = _json_of(listing) or []
    yield from _listed(devices, "\n".join(messages))
    if not report["devices"]:
        yield _failure_to_open("\n".join(messages), devices)
        return

    (device,) = report["devices"]
    yield Finding(Level.OK, "device", f"{device['name']}, with the {device['schedule']} schedule")
    yield from _arithmetic(device, messages)
    yield Finding(Level.OK, "compiler", "the driver compiles OpenCL kernels")
    yield _results(device)
