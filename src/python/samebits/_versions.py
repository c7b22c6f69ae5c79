"""Lists the supported versions of PyTorch, spaCy and Thinc. It imports none of them."""

OLDEST_TORCH, NEWEST_TORCH = (2, 11), (2, 16)
TORCH_RANGE = "{}.{} to {}.{}".format(*OLDEST_TORCH, *NEWEST_TORCH)
TORCH_REQUIREMENT = "torch>={}.{},<{}.{}".format(
    *OLDEST_TORCH, NEWEST_TORCH[0], NEWEST_TORCH[1] + 1
)
# The integration replaces parts of these libraries, so it refuses a series that it does not know.
SPACY_SERIES = {"spaCy": ("3.8",), "Thinc": ("8.3", "10.0")}


def series_of(version: str) -> tuple[int, ...]:
    """Returns (2, 16) for "2.16.1+cpu"."""
    return tuple(map(int, version.split(".")[:2]))


def warning_about_torch(version: str) -> str | None:
    if OLDEST_TORCH <= series_of(version) <= NEWEST_TORCH:
        return None
    return (
        f"PyTorch {version} gives the same bits on every machine, but they can differ from those "
        f"of the versions {TORCH_RANGE}"
    )


def reason_to_refuse_spacy(spacy_version: str, thinc_version: str) -> str | None:
    for name, version in (("spaCy", spacy_version), ("Thinc", thinc_version)):
        series = SPACY_SERIES[name]
        if ".".join(version.split(".")[:2]) not in series:
            return (
                f"samebits cannot promise the same bits for this {name}: it supports "
                f"{' and '.join(series)}, and this is {version}. "
                f"Run pip install '{name.lower()}=={series[-1]}.*'"
            )
    return None
