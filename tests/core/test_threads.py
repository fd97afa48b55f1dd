from threadpoolctl import threadpool_info, threadpool_limits

from resweep_core.threads import one_thread


def test_blas_has_one_thread_until_the_last_of_two_overlapping_blocks_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with one_thread():  # This loads SciPy's BLAS.
        first, second = one_thread(), one_thread()
    with threadpool_limits(2):
        usual = threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == usual
