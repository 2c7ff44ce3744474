defmodule Sdkpack.FetchTest do
  use Sdkpack.Case

  alias Sdkpack.{Error, NoArchiveError, Target}

  defp fetch!(index, options \\ []), do: quietly(fn -> Sdkpack.fetch!(index, options) end)

  test "the first release's index and archive still serve" do
    index = Path.expand("../../fixtures/formats/1/index.json", __DIR__)
    sdk = fetch!(index, base_url: Path.dirname(index), target: "x86_64-linux-gnu", variant: nil)
    assert %Sdkpack.Sdk{name: "calc", version: "1.2.0"} = sdk
    assert File.exists?(Path.join(sdk.dir, "include/calc/calc.h"))
  end

  test "triples get the index's names" do
    for {triple, name} <- [
          {"x86_64-pc-linux-gnu", "x86_64-linux-gnu"},
          {"x86_64-suse-linux", "x86_64-linux-gnu"},
          {"aarch64-alpine-linux-musl", "aarch64-linux-musl"},
          {"aarch64-apple-darwin23.1.0", "aarch64-darwin"},
          {"arm-apple-darwin20.6.0", "aarch64-darwin"},
          {"x86_64-pc-windows", "x86_64-windows-msvc"},
          {"x86_64-w64-mingw32", "x86_64-windows-gnu"},
          {"aarch64-linux-android", "aarch64-linux-android"},
          {"arm-linux-gnueabihf", "arm-linux-gnueabihf"}
        ] do
      assert Target.of_triple(triple) == name
    end
  end

  test "Nerves chooses the target, and this host's floors do not count", %{dir: dir} do
    cross = %{target: "riscv64-linux-musl", floors: %{glibc: "2.999"}}

    index =
      release(dir, [
        %{},
        cross,
        %{target: "x86_64-linux-gnu", variant: "new", floors: cross.floors}
      ])

    put_env(%{"TARGET_ARCH" => "riscv64", "TARGET_OS" => "linux", "TARGET_ABI" => "musl"})
    assert fetch!(index).target == "riscv64-linux-musl"

    put_env(%{"TARGET_ARCH" => "x86_64", "TARGET_ABI" => "gnu"})
    assert fetch!(index, variant: "new").variant == "new"

    put_env(%{"TARGET_ARCH" => "arm", "TARGET_ABI" => "gnueabihf"})
    assert_raise NoArchiveError, ~r/no archive for arm-linux-gnueabihf/, fn -> fetch!(index) end
  end

  test "an author can catch whatever means that no archive will do", %{dir: dir} do
    index =
      release(dir, [
        %{variant: "glibc", floors: %{glibc: "2.999"}},
        %{variant: "gpu", system_libraries: ["libnowhere.so.1"]},
        %{variant: "cpu"}
      ])

    assert %{code: :host_too_old} =
             assert_raise(NoArchiveError, fn -> fetch!(index, variant: "glibc") end)

    assert_raise NoArchiveError, fn -> fetch!(index, variant: "tpu") end
    assert_raise NoArchiveError, ~r/libnowhere/, fn -> fetch!(index, variant: ~w(gpu glibc)) end
    assert fetch!(index, variant: ~w(gpu glibc cpu)).variant == "cpu"
  end

  test "an index is read as editors save it, or the error names the cause", %{dir: dir} do
    index = release(dir, [%{}])
    text = File.read!(index)
    File.write!(index, "\uFEFF" <> String.replace(text, ",", ",\r\n"))
    assert fetch!(index).name == "demo"

    for {bytes, cause} <- [
          {"", "it is not JSON"},
          {"[]", "the top level"},
          {:unicode.characters_to_binary(text, :utf8, :utf16), "it is not JSON"},
          {String.replace(text, ~s("debug":false), ~s("debug":1)), "`debug`"},
          {String.replace(text, ~s("format_version":1), ~s("format_version":3)),
           "format version 3"}
        ] do
      File.write!(index, bytes)
      assert_raise Error, ~r/#{cause}.*fix: /s, fn -> fetch!(index) end
    end

    assert_raise Error, ~r/no such file/, fn -> fetch!(Path.join(dir, "none.json")) end
  end

  test "a mistyped option is named, and no value is shown" do
    options = [base_url: "https://me:hunter2@a.test", varient: "cpu"]

    error =
      assert_raise ArgumentError, ~r/varient/, fn -> Sdkpack.fetch!("index.json", options) end

    refute error.message =~ "hunter2"
  end

  test "an archive that the user built is unpacked again when it changes", %{dir: dir} do
    for text <- ["old", "new"] do
      write(dir, %{"own/include/a.h" => text})
      {_, 0} = System.cmd("tar", ~w(czf own.tgz own), cd: dir)
      sdk = quietly(fn -> Sdkpack.unpack!(Path.join(dir, "own.tgz")) end)
      assert File.read!(Path.join(sdk.dir, "include/a.h")) == text
    end
  end

  test "a cache that was copied serves without the archive", %{dir: dir} do
    index = release(dir, [%{}])
    fetch!(index)
    File.cp_r!(Path.join(dir, "cache"), Path.join(dir, "restored"))
    options = [cache_dir: Path.join(dir, "restored"), base_url: Path.join(dir, "nothing")]
    assert fetch!(index, options).dir =~ "restored"
  end
end
