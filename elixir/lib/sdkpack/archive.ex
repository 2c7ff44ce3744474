defmodule Sdkpack.Archive do
  @moduledoc false
  # One archive to get: where it is, and what it must be. It is unpacked only once it is verified.

  alias Sdkpack.{Contents, Download, Error, Files, Index, Settings, Unpack, Url}

  defstruct [:location, :sha256, :size, named_by: :caller, limit: {64 * 1024 ** 3, 2_000_000}]

  @typedoc "A malformed URL is not kept, since any part of it could be a password."
  @type location :: Url.t() | Path.t() | :malformed

  @typedoc "Who chose the server, which decides whether it may see a token."
  @type named_by :: :caller | :index | :mirror

  @type t :: %__MODULE__{
          location: location(),
          sha256: String.t(),
          size: non_neg_integer() | nil,
          named_by: named_by(),
          limit: Unpack.Folder.extent()
        }

  @spec of_entry(Index.entry(), Index.t(), Settings.t()) :: t()
  def of_entry(entry, index, settings) do
    local_copy = if not entry.debug, do: Settings.get(settings, "ARCHIVE")

    {named_by, base} =
      [mirror: Settings.get(settings, "MIRROR"), caller: settings.base_url, index: index.base_url]
      |> Enum.find({:index, index.folder}, fn {_, base} -> base end)

    %__MODULE__{
      location: local_copy || join(location(base), entry.file),
      sha256: entry.sha256,
      size: entry.size,
      named_by: named_by,
      limit: {entry.unpacked_size, entry.entries}
    }
  end

  @spec of_url!(String.t(), String.t(), Settings.t()) :: t()
  def of_url!(url, sha256, settings) do
    archive = %__MODULE__{location: location(url), sha256: String.downcase(sha256)}

    cond do
      not Index.sha256?(archive.sha256) ->
        raise Error,
          code: :usage,
          cause: "the digest is not a SHA-256",
          fix: "pass the 64 hex digits that sha256sum prints"

      local_copy = Settings.get(settings, "ARCHIVE") ->
        %{archive | location: local_copy}

      mirror = Settings.get(settings, "MIRROR") ->
        %{archive | location: moved_to(archive.location, location(mirror)), named_by: :mirror}

      true ->
        archive
    end
  end

  @doc "A download stays in `scratch` until it is unpacked."
  @spec unpack!(t(), Path.t(), Path.t(), Settings.t()) :: [{binary(), Contents.content()}]
  def unpack!(archive, folder, scratch, settings) do
    {path, sha256} = get!(archive, scratch, settings)
    name = if is_binary(archive.location), do: path, else: Url.show(archive.location)

    if sha256 != archive.sha256 do
      raise Error,
        code: :wrong_digest,
        cause: "#{name} has the wrong SHA-256 digest",
        notes: [
          "expected #{archive.sha256}",
          "got      #{sha256} (#{File.stat!(path).size} bytes)"
        ],
        fix:
          "get the file again; if it stays wrong, it was changed or damaged " <>
            "after the digest was taken"
    end

    Settings.say("Unpacking #{Path.basename(name)}")
    Unpack.run!(path, Unpack.Folder.new(folder, name, archive.limit))
  end

  @spec get!(t(), Path.t(), Settings.t()) :: {Path.t(), String.t()}
  defp get!(%{location: :malformed}, _scratch, _settings) do
    raise Error,
      code: :download,
      cause: "the archive's address is not an http or https URL",
      notes: ["it is not shown, since it may hold a password"],
      fix:
        "write https://[user:password@]host/path; " <>
          "in a password, write / as %2F, ? as %3F and # as %23"
  end

  defp get!(%{location: %Url{} = url}, _scratch, %{offline?: true}) do
    raise Error,
      code: :download,
      cause: "#{Url.show(url)} is not in the cache, and this build is offline",
      fix: "fetch it once while online, or set SDKPACK_ARCHIVE to a copy of it"
  end

  defp get!(%{location: %Url{}} = archive, scratch, settings) do
    path = Path.join(scratch, archive.sha256)
    {path, Files.create!(path, &Download.run!(archive, &1, settings))}
  end

  defp get!(%{location: path}, _scratch, _settings) do
    unless File.exists?(path) do
      raise Error,
        code: :download,
        cause: "there is no archive at #{path}",
        fix: "put it there, or say where the archives are with :base_url or SDKPACK_MIRROR"
    end

    {path, Files.sha256!(path)}
  end

  @spec location(String.t()) :: location()
  defp location("file://" <> path), do: path |> URI.decode() |> String.replace(~r"\A/(?=\w:)", "")
  defp location(text), do: if(text =~ "://", do: Url.parse(text) || :malformed, else: text)

  @spec join(location(), String.t()) :: location()
  defp join(:malformed, _file), do: :malformed
  defp join(%Url{} = folder, file), do: Url.join(folder, file)
  defp join(folder, file), do: Path.join(folder, file)

  @spec moved_to(location(), location()) :: location()
  defp moved_to(:malformed, _folder), do: :malformed
  defp moved_to(%Url{} = url, folder), do: join(folder, Url.file_name(url))
  defp moved_to(path, folder), do: join(folder, Path.basename(path))
end
