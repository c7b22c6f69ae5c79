import re

from processes import ROOT, printed


def test_the_version_is_the_headers_and_loads_no_driver():
    version = re.search('SB_VERSION "(.+)"', (ROOT / "include/samebits/base.h").read_text())[1]
    program = "import samebits; print(samebits.__version__); print(open('/proc/self/maps').read())"
    first, *mappings = printed("-c", program)
    assert first == version
    assert not any("libpocl" in line for line in mappings)
