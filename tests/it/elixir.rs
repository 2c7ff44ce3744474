//! An SDK as an Elixir NIF gets it. The cases that the package shares with `fetch` are with `fetch`'s own.

pub mod client;

use self::client::Client;
use crate::support::Project;
use crate::support::server::Server;

const COPY_THE_EXAMPLE: &str = r#"mkdir ../examples && cp -R "$REPO"/examples/elixir ../examples && cp -R "$REPO"/elixir ..
    rm -rf ../examples/elixir/{_build,dist} && mkdir ../examples/elixir/dist"#;

#[test]
#[ignore = "needs Elixir and make"]
fn the_elixir_example_is_built_once_and_runs_after_its_release_is_moved() {
    let project = Project::example().env("MIX_ENV", "prod");
    let cache = project.path("../it's my $cache");
    let project = project.env("SDKPACK_CACHE_DIR", cache.to_str().unwrap());
    // A file name that differs from the SONAME puts a link into lib/.
    let soname = r#"-o "$bin/calc/libcalc.so.1.2" -Wl,-soname,libcalc.so.1 -L"#;
    project.write("build.sh", project.read("build.sh").replace(r#"-o "$bin/calc/libcalc.so.1" -L"#, soname));
    project.write("workspace/tables/pi.txt", "3.14").ok(COPY_THE_EXAMPLE);
    let server = Server::files(project.path("../dist"));
    let publish = |version: &str| {
        let data = r#"--set 'data={"share/calc" = ["tables"]}'"#;
        let library = "--set library.path=bazel-bin/calc/libcalc.so.1.2";
        project.pack(&format!("--no-check {library} {data} --set package.version={version}"));
        project.ok(&format!("sdkpack release ../dist --base-url {}", server.url));
        project.ok("cp ../dist/index.json ../examples/elixir/dist");
    };
    let mix = |task: &str| project.ok(&format!("cd ../examples/elixir && mix {task}"));
    let times = || project.out("find ../examples/elixir/_build/prod/lib/calc/priv -type f -printf '%p %C@\n' | sort");

    publish("1.2.0");
    assert!(project.path("../sdk/lib/libcalc.so.1").is_symlink());
    mix("compile").says(&["Fetching", "calc_nif.cc"]);
    let after_first = times();
    let second = mix("compile");
    assert_eq!((second.stdout.as_str(), second.stderr.as_str(), times()), ("", "", after_first));
    assert_eq!(server.requests().len(), 1);

    publish("1.2.1");
    mix("release --path ../../release").says(&["Fetching", "calc_nif.cc"]);
    project.ok(r#"cd .. && mv release moved && rm -r examples elixir sdk dist project/workspace "$SDKPACK_CACHE_DIR""#);
    let shipped = project.files("../moved/lib/calc-0.1.0/priv");
    let libraries: Vec<&String> = shipped.iter().filter(|path| path.starts_with("lib/")).collect();
    assert!(
        matches!(libraries[..], [calc, wire] if calc == "lib/libcalc.so.1" && wire.contains("wire")),
        "{shipped:?}"
    );
    for part in ["pi.txt", "LICENSE"] {
        assert!(shipped.iter().any(|path| path.starts_with("share/") && path.ends_with(part)), "{shipped:?}");
    }
    let is_needed = |path: &String| {
        ["lib/", "share/calc/", "share/licenses/", ".sdkpack/", "calc_nif"].iter().any(|start| path.starts_with(start))
    };
    assert!(shipped.iter().all(is_needed), "{shipped:?}");
    assert_eq!(project.out("find ../moved -name 'Elixir.Sdkpack*'"), "");
    let run = project.out(r#"../moved/bin/calc eval 'IO.inspect({Calc.evaluate("2 + 3 * 4"), Calc.evaluate("1 +")})'"#);
    assert_eq!(run, r#"{{:ok, 20}, {:error, "expected a number"}}"#);
}

#[test]
#[ignore = "needs Elixir"]
fn both_clients_give_the_same_flags() {
    let flags = |client: Client| {
        let project = client.of(Project::demo());
        project.library("libextra.so", "int extra(void) { return 1; }", "");
        project.configure(
            r#"library.link-also = ["libextra.so"]
consumer.defines = ["A=\"a b\""]
consumer.flags = ["-pthread", "-funsigned-char"]"#,
        );
        let fetched = project
            .json("sdkpack pack --no-check >&2; sdkpack release dist >&2; sdkpack fetch --index dist/index.json");
        format!("{} {}", fetched["compile_flags"], fetched["link_flags"])
            .replace(fetched["path"].as_str().unwrap(), "SDK")
    };
    let of_command = flags(Client::Command);
    assert!(of_command.contains("-pthread") && of_command.contains("-ldemo"), "{of_command}");
    assert_eq!(flags(Client::Elixir), of_command);
}

#[test]
#[ignore = "needs Elixir"]
fn a_static_sdk_links_into_a_nif_and_installs_no_library() {
    let fetch = "sdkpack pack --no-check >&2; sdkpack release dist >&2; sdkpack fetch --index dist/index.json";
    let [of_command, of_elixir] = [Client::Command, Client::Elixir].map(|client| {
        let project = client.of(crate::static_library::built());
        let fetched = project.json(fetch);
        (fetched["link_flags"].to_string().replace(fetched["path"].as_str().unwrap(), "SDK"), project)
    });
    assert!(of_command.0.contains(r#""SDK/lib/libdemo.a","-lstdc++""#), "{}", of_command.0);
    assert_eq!(of_elixir.0, of_command.0);

    let project = of_elixir.1;
    let nif = "#include <erl_nif.h>\nint demo_faults(void);\n\
        static int load(ErlNifEnv* env, void** data, ERL_NIF_TERM info) { return demo_faults(); }\n\
        static ERL_NIF_TERM ok(ErlNifEnv* env, int count, const ERL_NIF_TERM* terms) { return enif_make_int(env, 42); }\n\
        static ErlNifFunc all[] = {{\"ok\", 0, ok}};\nERL_NIF_INIT(Elixir.Nif, all, load, NULL, NULL, NULL)\n";
    let script = r#"sdk = Sdkpack.fetch!("dist/index.json")
        Sdkpack.install!(sdk, "priv")
        {_, 0} = System.cmd("make", [], env: Sdkpack.make_env(sdk))
        defmodule Nif do
          def load, do: :erlang.load_nif(~c"priv/nif", 0)
          def ok, do: :unloaded
        end
        :ok = Nif.load()
        IO.puts(Nif.ok())"#;
    project.write("Makefile", "priv/nif.so:\n\tcc -w -shared $(SDK_CFLAGS) nif.c -o $@ $(SDK_LDFLAGS)\n");
    assert_eq!(project.write("nif.c", nif).write("nif.exs", script).out(r#"elixir -pa "$MODULES" nif.exs"#), "42");
    assert_eq!(project.listing("priv"), ".sdkpack/demo.json nif.so share/licenses/demo/LICENSE");
}

#[test]
#[ignore = "needs Elixir"]
fn the_download_code_for_elixir_nx_keeps_its_users_variables() {
    let project = Client::Elixir.released();
    let page = include_str!("../../docs/elixir-nx-xla.md");
    let (module, _) = page.split_once("```elixir\n").unwrap().1.split_once("```").unwrap();
    project.write("dist/lib/xla.ex", module).write("own/lib/libown.so", "").ok("tar czf own.tar.gz own");
    let sdk = r#"elixir -pa "$MODULES" -r dist/lib/xla.ex -e 'sdk = XLA.sdk!(); IO.puts(sdk.variant || sdk.dir)'"#;
    assert_eq!(project.out(sdk), "cpu");
    assert_eq!(project.out(&format!("XLA_TARGET=gpu {sdk}")), "gpu");
    project.ok(&format!("test -f $(XLA_ARCHIVE_PATH=own.tar.gz {sdk})/lib/libown.so"));
    project.fails(&format!("XLA_TARGET=rocm {sdk}"), 1).says(&["the variant rocm", "fix: set XLA_BUILD=true"]);
}
