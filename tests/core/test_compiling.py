from numba.core import caching

from skillmine.core.compiling import kernel


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def read_only(locator):
        raise PermissionError(locator)

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    doubled = kernel(lambda number: 2 * number)
    assert doubled(2) == 4 and doubled.stats.cache_path is None
