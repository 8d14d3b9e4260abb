def test_loading_the_driver_is_not_too_late_and_looking_starts_nothing(machine):
    machine.env["NVML_STANDIN_TRACE"] = str(machine.dir / "trace")
    machine.python("""
        devtop.claim().release()
        assert "libcuda" not in open("/proc/self/maps").read()
        driver = ctypes.CDLL("libcuda.so.1")
        devtop.claim(devices=5)
        assert "cuInit" not in open("trace").read()
        start_cuda()
        uuid = ctypes.create_string_buffer(16)
        assert driver.cuDeviceGetUuid(uuid, 0) == 0 and uuid.raw[15] == 5
    """)


def test_after_cuinit_it_is_too_late_also_in_a_forked_child(machine):
    machine.python("""
        start_cuda()
        assert "before torch.cuda.is_available()" in str(raised(devtop.TooLate, devtop.claim))
        in_child(lambda: raised(devtop.TooLate, devtop.claim))
        assert locks() == []
    """)


def test_after_cuda_has_started_only_the_same_devices_can_be_had(machine):
    machine.python("""
        claim = devtop.claim(devices=4)
        start_cuda()
        assert devtop.claim(1) is claim
        raised(devtop.TooLate, devtop.claim, 2)
        with warnings.catch_warnings(record=True) as caught:
            claim.release()
        assert "still holds" in str(caught[0].message) and locks() == []
        raised(devtop.TooLate, devtop.claim, devices=3)
        assert devtop.claim(1).devices == locks()[0]["devices"] == ["cuda:4"]
    """)


def test_under_run_it_is_too_late_only_to_narrow(machine):
    code = """
        start_cuda()
        raised(devtop.TooLate, devtop.claim, 1)
        assert devtop.claim(2).devices == ["cuda:2", "cuda:5"]
    """
    machine.python(code, under=["-d", "2,5"])


def test_a_claim_variable_left_from_an_ended_job_is_no_excuse(machine):
    machine.env["DEVTOP_CLAIM"] = "0" * 32
    machine.python("start_cuda(); raised(devtop.TooLate, devtop.claim); assert locks() == []")
