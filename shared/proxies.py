"""Whether HTTP clients need to look for a proxy."""

from urllib.request import getproxies


def has_proxy() -> bool:
    """Looking costs aiohttp two trips to a thread for every request, so it is asked only then."""
    return bool(getproxies().keys() - {"no"})
