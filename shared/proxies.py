"""The proxies that the environment names for outgoing calls."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def has_proxy() -> bool:
    """Looking costs aiohttp two trips to a thread for every request, so it is asked only then."""
    return bool(getproxies())


def proxy_for(url: str) -> str | None:
    address, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
