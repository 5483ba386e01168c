//! A mock CUDA driver causes the failures that a working GPU cannot be made to give.

use std::sync::LazyLock;

use crate::run::Run;
use crate::scratch::Scratch;
use crate::system::compile_mock;

/// The path of the mock library.
static MOCK: LazyLock<String> = LazyLock::new(|| compile_mock("mock_driver.rs", "libcuda.so"));

/// Runs a command with the mock. `failure` is a function and the code that it returns, as in
/// `cuInit 34`.
fn with_failure(scratch: &Scratch, failure: &str, arguments: &str) -> Run {
    let directory = MOCK.strip_suffix("/libcuda.so").unwrap();
    let mock = [("LD_LIBRARY_PATH", directory), ("MOCK_FAILURE", failure)];
    Run::of(scratch.command(arguments).envs(mock).env("OCL_ICD_VENDORS", "/none"))
}

#[test]
fn a_code_from_a_newer_driver_is_an_error_like_any_other() {
    let scratch = Scratch::new();
    with_failure(&scratch, "cuInit 810", "detect face.png -d cuda").ends_with(2, "(code 810)");
    let run = with_failure(&scratch, "cuLaunchKernel 12345", "detect face.png face.png -d cuda");
    let records = run.ends_with(1, "the mock's words (code 12345)").records();
    assert_eq!(records.len(), 2);
    assert!(records.iter().all(|record| record["error"].is_string()));
}

#[test]
fn auto_does_without_a_gpu_that_fails() {
    let scratch = Scratch::new();
    scratch.write("list", "face.png\n".repeat(600));
    let expected = scratch.ok("detect face.png").stdout.repeat(600);
    for (failure, warning) in
        [("cuInit 810", "staying on the CPU"), ("cuLaunchKernel 700", "using the CPU where")]
    {
        let run = with_failure(&scratch, failure, "detect --files-from list -d auto")
            .ends_with(0, warning);
        assert!(run.stdout == expected, "{}", run.stderr);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    }
}

#[test]
fn training_says_why_it_does_without_a_gpu() {
    let scratch = Scratch::new();
    scratch.write("info.txt", "face.png 1 10 10 40 40");
    let run = with_failure(&scratch, "cuInit 810", "train info.txt -o new.xml -d auto");
    assert!(run.stderr.contains("staying on the CPU"), "{}", run.stderr);
}

#[test]
fn a_dead_gpu_stops_the_run_with_the_reason() {
    let scratch = Scratch::new();
    scratch.write("list", "face.png\n".repeat(50));
    let run =
        with_failure(&scratch, "cuLaunchKernel 700", "detect --files-from list -d cuda -f json");
    let run = run.ends_with(1, "stopped, as the GPU is lost");
    assert!(run.stderr.contains("(code 700); --device auto or cpu"), "{}", run.stderr);
    assert_eq!(run.json().as_array().unwrap().len(), 1);
}

#[test]
fn the_toolkits_stub_is_named() {
    let scratch = Scratch::new();
    with_failure(&scratch, "cuInit 34", "detect face.png -d cuda").ends_with(2, "toolkit's stub");
    assert!(with_failure(&scratch, "cuInit 34", "devices").text().contains("LD_LIBRARY_PATH"));
}
