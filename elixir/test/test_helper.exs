# These would steer the fetches under test.
for {name, _} <- System.get_env(), name =~ ~r/\A(SDKPACK_|TARGET_|HEX_OFFLINE)/ do
  System.delete_env(name)
end

defmodule Sdkpack.Case do
  @moduledoc "Gives each test a folder, and ways to make an SDK and a release in it."
  use ExUnit.CaseTemplate

  import ExUnit.CaptureIO

  using do
    quote do: import(Sdkpack.Case)
  end

  setup do
    dir = Sdkpack.Files.unique(Path.join(System.tmp_dir!(), "sdkpack-test-"))
    File.mkdir!(dir)
    on_exit(fn -> File.rm_rf!(dir) end)
    put_env(%{"SDKPACK_CACHE_DIR" => Path.join(dir, "cache")})
    %{dir: dir}
  end

  def put_env(variables) do
    System.put_env(variables)
    ExUnit.Callbacks.on_exit(fn -> Enum.each(Map.keys(variables), &System.delete_env/1) end)
  end

  def quietly(work), do: :stderr |> with_io(work) |> elem(0)

  def write(folder, files) do
    for {place, content} <- files, path = Path.join(folder, place) do
      File.mkdir_p!(Path.dirname(path))

      case content do
        {:symlink, target} -> File.ln_s!(target, path)
        bytes -> File.write!(path, bytes)
      end
    end

    folder
  end

  def library(file, role, soname, needed \\ []),
    do: %{file: file, role: role, soname: soname, needed: needed}

  @doc "An unpacked SDK with these files. `fields` replace those of its sdkpack.json."
  def sdk(folder, files, fields \\ []) do
    records =
      Map.new(files, fn
        {path, {:symlink, target}} -> {path, %{symlink: target}}
        {path, bytes} -> {path, %{size: byte_size(bytes), blake3: Base.encode16(bytes)}}
      end)

    metadata = %{
      format_version: 1,
      name: "demo",
      version: "1.0.0",
      target: "x86_64-linux-gnu",
      flags: %{std: "c11", defines: [], cflags: [], link_name: "demo", link_also: []},
      libraries: [library("libdemo.so", "main", "libdemo.so")],
      files: records
    }

    write(folder, Map.put(files, "sdkpack.json", JSON.encode!(Enum.into(fields, metadata))))
    Sdkpack.Sdk.open!(folder)
  end

  @doc "Writes an archive for each map of an index's fields, and gives the index's path."
  def release(dir, entries) do
    archives =
      for fields <- entries do
        fields = Map.merge(%{target: Sdkpack.Target.host(), variant: nil}, fields)
        name = "demo-#{fields.target}-#{fields.variant}"
        sdk(Path.join(dir, name), %{}, Map.take(fields, [:target, :variant]))
        path = Path.join(dir, "#{name}.tar.gz")
        {_, 0} = System.cmd("tar", ["czf", path, name], cd: dir)

        Enum.into(fields, %{
          file: Path.basename(path),
          debug: false,
          size: File.stat!(path).size,
          sha256: Sdkpack.Files.sha256!(path),
          unpacked_size: 10_000,
          entries: 10,
          floors: %{},
          system_libraries: []
        })
      end

    index = %{format_version: 1, name: "demo", version: "1.0.0", archives: archives}
    dir |> write(%{"index.json" => JSON.encode!(index)}) |> Path.join("index.json")
  end
end

ExUnit.start()
