//! OpenCL devices: mock ones that fail, and a real one in the ignored tests.

use std::sync::LazyLock;

use crate::run::Run;
use crate::scratch::Scratch;
use crate::system::compile_mock;

/// The path of the mock library.
static MOCK: LazyLock<String> = LazyLock::new(|| compile_mock("mock_opencl.rs", "mock_opencl.so"));

/// Runs a command with the mock. `mock_opencl.rs` describes `device` and `failure`.
fn with_mock(scratch: &Scratch, device: &str, failure: &str, arguments: &str) -> Run {
    let mock =
        [("OPENCL_DYLIB_PATH", MOCK.as_str()), ("MOCK_DEVICE", device), ("MOCK_FAILURE", failure)];
    Run::of(scratch.command(arguments).envs(mock).env("CUDA_VISIBLE_DEVICES", ""))
}

#[test]
fn devices_and_detect_say_why_opencl_cannot_be_used() {
    let scratch = Scratch::new();
    for (device, failure, reason) in [
        ("gpu 1.2", "clGetPlatformIDs -1001", "no OpenCL driver is installed"),
        ("gpu 1.1", "", "Mock has OpenCL 1.1, but 1.2 is needed"),
        ("gpu 1.2", "clCreateContext -6", "opening the device: CL_OUT_OF_HOST_MEMORY"),
    ] {
        let listed = with_mock(&scratch, device, failure, "devices").succeeds();
        assert!(listed.text().lines().last().unwrap().contains(reason), "{}", listed.text());
        with_mock(&scratch, device, failure, "detect face.png -d opencl").ends_with(2, reason);
    }
    // The loader stops at the first file that has the name, even if that is not a library.
    scratch.write("libOpenCL.so", "");
    scratch.write("libOpenCL.so.1", "");
    let without_library =
        |arguments| Run::of(scratch.command(arguments).env("LD_LIBRARY_PATH", scratch.path("")));
    without_library("detect face.png -d opencl").ends_with(2, "no OpenCL library is installed");
    assert!(without_library("devices").succeeds().text().contains("no OpenCL library"));
}

#[test]
fn what_a_sound_device_cannot_do_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    scratch.write("soft.xml", include_str!("../data/cascades/soft.xml"));
    for (options, reason) in [
        ("-d opencl:1", "the last OpenCL device is opencl:0"),
        ("-d opencl -c yunet", "OpenCL kernels"),
        ("-d opencl -c soft.xml", "OpenCL kernels"),
    ] {
        with_mock(&scratch, "gpu 1.2", "", &format!("detect face.png {options}"))
            .ends_with(2, reason);
    }
}

#[test]
fn a_failed_build_gives_the_compilers_words() {
    with_mock(&Scratch::new(), "gpu 1.2", "clBuildProgram -11", "detect face.png -d opencl")
        .ends_with(2, "the compiler says: scan.cl:1: the mock's words");
}

#[test]
fn a_lost_device_stops_the_run_with_the_reason() {
    let scratch = Scratch::new();
    scratch.write("list", "face.png\n".repeat(50));
    let run = with_mock(
        &scratch,
        "gpu 1.2",
        "clEnqueueReadBuffer -5",
        "detect --files-from list -d opencl",
    );
    let run = run.ends_with(1, "stopped, as the GPU is lost");
    assert!(run.stderr.contains("CL_OUT_OF_RESOURCES"), "{}", run.stderr);
    assert_eq!(run.records().len(), 1, "{}", run.stderr);
}

/// The mock finds no faces, so the results would differ if it searched any image.
#[test]
fn auto_does_without_a_gpu_that_fails_and_never_takes_a_cpu_device() {
    let scratch = Scratch::new();
    scratch.write("list", "face.png\n".repeat(2000));
    let expected = scratch.ok("detect face.png").stdout.repeat(2000);
    for (device, failure, words) in [
        ("cpu 3.0", "", "staying on the CPU"),
        ("gpu 3.0", "clBuildProgram -11", "the mock's words"),
        ("gpu 3.0", "clEnqueueReadBuffer -5", "using the CPU where the GPU fails"),
    ] {
        let run = with_mock(&scratch, device, failure, "detect --files-from list -d auto -j 1 -v");
        assert!(run.ends_with(0, words).stdout == expected, "{device}: {failure}");
    }
}

#[test]
#[ignore = "needs OpenCL"]
fn kernels_are_compiled_once_and_again_if_their_files_are_damaged() {
    let scratch = Scratch::new();
    let expected = scratch.ok("detect face.png").stdout;
    let compiles = || {
        let mut command = scratch.command("detect face.png -d opencl -v");
        let run = Run::of(command.env("XDG_CACHE_HOME", scratch.path("cache"))).ends_with(0, "");
        assert_eq!(run.stdout, expected);
        run.stderr.contains("compiling")
    };
    assert_eq!([compiles(), compiles()], [true, false]);
    for (name, bytes) in scratch.tree("cache/haarscan") {
        scratch.write(&format!("cache/haarscan/{name}"), &bytes[..bytes.len() - 5]);
    }
    assert_eq!([compiles(), compiles()], [true, false]);
}
