defmodule Sdkpack.Install do
  @moduledoc false
  # Keeps an SDK's run-time files in `priv` up to date.
  #
  # The stamp, `.sdkpack/<name>.json`, says which SDK is there and which files are its own. No other
  # file is replaced or removed. A copy has its original's size and time, which show it to be current.

  alias Sdkpack.{Error, Files, Lock, Runtime, Sdk, Settings}

  @folder ".sdkpack"

  @typep files :: %{binary() => Path.t()}

  @spec stamp(Sdk.t()) :: String.t()
  def stamp(sdk) do
    name = sdk.name || String.replace(Path.basename(sdk.dir), ~r/[^A-Za-z0-9_.+-]/, "_")
    "#{@folder}/#{name}.json"
  end

  @spec run!(Sdk.t(), Path.t()) :: :ok
  def run!(sdk, priv) do
    files = Runtime.files(sdk)
    stamp = Path.join(priv, stamp(sdk))
    identity = identity(sdk, files)

    current? = fn ->
      match?({^identity, _}, read(stamp)) and Enum.all?(files, &copied?(&1, priv))
    end

    unless current?.() do
      File.mkdir_p!(Path.dirname(stamp))
      on_wait = fn -> Settings.say("Waiting for another build that writes to #{priv}") end

      Lock.with_turn(Path.join([priv, @folder, "lock"]), on_wait, fn ->
        current?.() or update!(files, priv, stamp, identity)
      end)
    end

    :ok
  end

  # sdkpack.json has the digest of every file. Without those, the folder must stand for the SDK.
  @spec identity(Sdk.t(), files()) :: String.t()
  defp identity(%{metadata: %{files: listed}} = sdk, _files) when listed != %{},
    do: Files.sha256!(Path.join(sdk.dir, "sdkpack.json"))

  defp identity(sdk, files) do
    text = [sdk.dir, inspect(sdk.metadata[:flags], limit: :infinity) | Enum.sort(Map.keys(files))]
    Base.encode16(:crypto.hash(:sha256, text), case: :lower)
  end

  @spec copied?({binary(), Path.t()}, Path.t()) :: boolean()
  defp copied?({place, source}, priv) do
    %{size: size, mtime: mtime} = File.stat!(source, time: :posix)
    match?({:ok, %{size: ^size, mtime: ^mtime}}, File.stat(Path.join(priv, place), time: :posix))
  end

  @spec update!(files(), Path.t(), Path.t(), String.t()) :: :ok
  defp update!(files, priv, stamp, identity) do
    folder = Path.dirname(stamp)
    beside = for name <- Files.children(folder), do: Path.join(folder, name)
    # A killed build left these.
    for path <- beside, Path.basename(path) =~ ~r/\Adraft-[0-9a-f]{16}\z/, do: File.rm(path)

    {installed, owned} = read(stamp)
    others = for path <- beside -- [stamp], Path.extname(path) == ".json", do: elem(read(path), 1)
    own = Enum.reduce(others, owned, &MapSet.difference(&2, &1))
    Enum.each(files, fn {place, _} = file -> place in own or refuse_clash!(file, priv) end)

    # If this is killed, the next run must know the files of both SDKs for its own.
    places = MapSet.new(Map.keys(files))
    write!(stamp, nil, MapSet.union(owned, places))
    Enum.each(MapSet.difference(own, places), &remove(priv, &1))

    for {place, source} = file <- files, installed != identity or not copied?(file, priv) do
      replace!(Path.join(priv, place), folder, fn draft ->
        File.cp!(source, draft)
        File.touch!(draft, File.stat!(source, time: :posix).mtime)
      end)
    end

    write!(stamp, identity, places)
  end

  @spec refuse_clash!({binary(), Path.t()}, Path.t()) :: nil
  defp refuse_clash!({place, source}, priv) do
    path = Path.join(priv, place)

    if File.exists?(path) and Files.sha256!(path) != Files.sha256!(source) do
      raise Error,
        code: :path_conflict,
        cause: "#{path} is another SDK's file or your own, and differs from #{source}",
        fix: "remove it if an earlier build left it; else install the SDK into another folder"
    end
  end

  # With the folders that this leaves empty.
  @spec remove(Path.t(), binary()) :: term()
  defp remove(priv, place) do
    File.rm(Path.join(priv, place))

    place
    |> Path.dirname()
    |> Stream.iterate(&Path.dirname/1)
    |> Enum.find(&(&1 == "." or File.rmdir(Path.join(priv, &1)) != :ok))
  end

  # The paths are escaped, since a name need not be UTF-8.
  @spec read(Path.t()) :: {String.t() | nil, MapSet.t(binary())}
  defp read(stamp) do
    with {:ok, text} <- File.read(stamp),
         {:ok, %{"sdk" => identity, "files" => files}} when is_list(files) <- JSON.decode(text) do
      {identity,
       files |> Enum.map(&URI.decode/1) |> Enum.filter(&Files.inside?/1) |> MapSet.new()}
    else
      _ -> {nil, MapSet.new()}
    end
  end

  @spec write!(Path.t(), String.t() | nil, MapSet.t(binary())) :: :ok
  defp write!(stamp, identity, places) do
    files =
      for place <- Enum.sort(places),
          do: URI.encode(place, &(&1 == ?/ or URI.char_unreserved?(&1)))

    replace!(
      stamp,
      Path.dirname(stamp),
      &File.write!(&1, JSON.encode!(%{sdk: identity, files: files}))
    )
  end

  # In one step, so that a running VM that has the old library mapped goes on unharmed.
  @spec replace!(Path.t(), Path.t(), (Path.t() -> term())) :: :ok
  defp replace!(path, scratch, make) do
    draft = Files.unique(Path.join(scratch, "draft-"))

    try do
      make.(draft)
      File.mkdir_p!(Path.dirname(path))
      File.rename!(draft, path)
    after
      File.rm(draft)
    end
  end
end
