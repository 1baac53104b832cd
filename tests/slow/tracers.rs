//! `examples/dlio-profiler`.

use crate::harness::{Client, Manager, require};
use crate::support::Example;

const LIB: &str = "/opt/iotrace/1.0/lib";

pub const PROGRAM: &str = r#"#include <fcntl.h>
#include <unistd.h>
int main(void) {
    static char bytes[4096];
    int file = open("/root/data/file", O_CREAT | O_RDWR, 0644);
    return write(file, bytes, 4096) != 4096 || lseek(file, 0, SEEK_SET) || read(file, bytes, 1024) != 1024 || close(file);
}
"#;

fn assert_traces(client: &Client, tracer: &str, library: &str) {
    assert_command_traces(client, tracer, &format!("LD_PRELOAD={LIB}/{library} ./a.out"));
}

/// Runs the program under a tracer whose variables start with `tracer`, and checks each call in its trace.
pub fn assert_command_traces(client: &Client, tracer: &str, command: &str) {
    let settings = ["ENABLE=1", "INIT=PRELOAD", "INC_METADATA=1", "LOG_FILE=/root/trace", "DATA_DIR=/root/data"];
    let settings = settings.map(|setting| format!("{tracer}_{setting}")).join(" ");
    let script = format!("cd /root; rm -f trace*; {settings} {command} >&2; zcat -f trace*");
    let lines = client.sh(&script).ok().lines();
    let events = lines.iter().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let call = |event: serde_json::Value| format!("{} {}", event["name"], event["args"]["count"]).replace('"', "");
    let calls: Vec<String> = events.filter(|event| event["cat"] == "POSIX").map(call).collect();
    let calls = calls.join(", ").replace(" null", "");
    println!("{tracer} traced: {calls}");
    assert_eq!(calls, "open, write 4096, lseek, read 1024, close", "{lines:#?}");
}

#[test]
#[ignore = "compiles dftracer twice"]
fn both_trace_a_program_once_installed_and_a_variable_switches_hwloc() {
    require!("root", "mmdebstrap", "bwrap", "python3", "/usr/bin/time");
    let example = Example::new("dlio-profiler");
    let client = Client::over(Manager::Apt, &example.root());
    let (run, cost) = example.build(&[]);
    println!("{}build: {cost}", run.ok().stderr);
    client.add(&example.workspace.out(), "stable", "debian12").ok();
    client.install(&["iotrace-dlio-profiler", "iotrace-dftracer"]).ok();
    println!("installed: {:?}", client.installed("iotrace").keys());
    client.write("/root/main.c", PROGRAM);
    client.sh("cd /root; mkdir data; cc main.c").ok();
    assert_traces(&client, "DLIO_PROFILER", "dlio_profiler/lib64/libdlio_profiler_preload.so");
    assert_traces(&client, "DFTRACER", "libdftracer_preload.so");
    let needs = || {
        client.sh(&format!("readelf -d {LIB}/libdftracer_core.so; dpkg -s iotrace-dftracer1.0 | grep ^Depends")).ok()
    };
    needs().never_says("hwloc");

    let (run, cost) = example.build(&["--var", "disable_hwloc=OFF", "--release", "next"]);
    println!("{}build with hwloc: {cost}", run.ok().stderr);
    client.upgrade().ok();
    needs().stdout_has("[libhwloc.so.15]").stdout_has("libhwloc15");
    assert_traces(&client, "DFTRACER", "libdftracer_preload.so");
}
