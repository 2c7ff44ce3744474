defmodule Sdkpack.Runtime do
  @moduledoc false
  # What a NIF needs of an SDK at run time.
  #
  # `mix release` turns each link in `priv` into one more copy. So a library gets only the one name
  # by which it is opened.

  alias Sdkpack.{Files, Sdk}

  @for_builds ~w(sdkpack.json BUILD.bazel MODULE.bazel WORKSPACE CMakeLists.txt .sdkpack-link.json
                 include lib/cmake lib/pkgconfig share/check share/sbom.cdx.json share/sdkpack-debug.json)

  @doc "Each path in `priv`, with the file to put there."
  @spec files(Sdk.t()) :: %{binary() => Path.t()}
  def files(sdk) do
    for {place, source} <- places(sdk), into: %{} do
      {beside_nif(place, Sdk.format(sdk)), Path.join(sdk.dir, source)}
    end
  end

  @spec places(Sdk.t()) :: [{binary(), binary()}]
  defp places(%{metadata: %{files: files, libraries: records}} = sdk) when files != %{} do
    folder = if Sdk.format(sdk) == :pe, do: "bin", else: "lib"

    libraries =
      for record <- records,
          sdk.metadata.flags.static == nil,
          do: {"#{folder}/#{opened_name(record, records)}", "#{folder}/#{record.file}"}

    own = Enum.map(libraries, &elem(&1, 1))

    data =
      for {path, record} <- files,
          not (for_builds?(path) or path in own or for_linker?(path, sdk)),
          not (Path.dirname(path) == folder and record.symlink != nil),
          do: {path, path}

    libraries ++ data
  end

  # A linked SDK lists no files, and neither does another tool's. Nothing says by which of a
  # library's names the others ask for it, so each name is kept.
  defp places(sdk) do
    for path <- walk(sdk.dir, "", []), not for_linker?(path, sdk), do: {path, path}
  end

  # A plug-in is opened by its file's name, unless it is there because another one needs it.
  @spec opened_name(map(), [map()]) :: String.t()
  defp opened_name(%{soname: nil} = record, _records), do: record.file

  defp opened_name(record, records) do
    if record.role != "plugin" or Enum.any?(records, &(record.soname in &1.needed)),
      do: Path.basename(record.soname),
      else: record.file
  end

  @spec beside_nif(binary(), :elf | :macho | :pe) :: binary()
  defp beside_nif("bin/" <> name = place, :pe),
    do: if(name =~ ~r"\A[^/]+\.dll\z"i, do: name, else: place)

  defp beside_nif(place, _format), do: place

  @spec for_builds?(binary()) :: boolean()
  defp for_builds?(path),
    do: Enum.any?(@for_builds, &(path == &1 or String.starts_with?(path, &1 <> "/")))

  # Static and import libraries, and linker scripts. A script is text, and every binary format has
  # a zero among its first bytes.
  @spec for_linker?(binary(), Sdk.t()) :: boolean()
  defp for_linker?(path, sdk) do
    script? = fn ->
      not (Path.join(sdk.dir, path) |> File.stream!(64) |> Enum.at(0, "") =~ <<0>>)
    end

    extension = Path.extname(path)

    Path.dirname(path) == "lib" and
      (extension in ~w(.a .lib) or (extension == ".so" and script?.()))
  end

  # Links are followed, but not into a folder that the way has passed.
  @spec walk(Path.t(), binary(), [term()]) :: [binary()]
  defp walk(top, path, passed) do
    case not for_builds?(path) and File.stat(Path.join(top, path)) do
      {:ok, %{type: :directory} = stat} ->
        # Windows has no inodes.
        identity = {stat.major_device, stat.inode}

        names =
          if stat.inode != 0 and identity in passed,
            do: [],
            else: Files.children(Path.join(top, path))

        Enum.flat_map(names, &walk(top, Path.join(path, &1), [identity | passed]))

      {:ok, %{type: :regular}} ->
        [path]

      _ ->
        []
    end
  end
end
