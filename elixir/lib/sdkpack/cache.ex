defmodule Sdkpack.Cache do
  @moduledoc false
  # Fetched SDKs, by digest. An entry gets its name in one rename, when it is whole and verified.
  #
  #     mix/<digest>/sdk/           what the archives hold
  #     mix/<digest>/contents       what `Sdkpack.Contents` knows of those files
  #     mix/<digest>.filling        the lock of the build that is fetching it
  #     mix/<digest>.draft-<hex>/   that build's work
  #
  # The `sdkpack` command keeps its SDKs beside `mix`, under file locks that OTP cannot take.

  alias Sdkpack.{Archive, Contents, Error, Files, Lock, Sdk, Settings}

  @tag "Signature: 8a477f597d28d172789f06886806bc55\n# This folder is a cache of sdkpack.\n"
  @day 24 * 60 * 60

  @doc "The folder that holds the archives, unpacked over one another."
  @spec get!([Archive.t()], Settings.t()) :: Path.t()
  def get!(archives, settings) do
    entry = Path.join(area(settings), Enum.map_join(archives, "-", & &1.sha256))

    if whole?(entry, settings) do
      Settings.explain(settings, "cache hit for #{entry}")
    else
      Settings.explain(settings, "cache miss for #{entry}")
      create_area!(Path.dirname(entry))
      on_wait = fn -> Settings.say("Waiting for another fetch of the same archive") end

      outcome =
        Lock.with_turn(entry <> ".filling", on_wait, fn ->
          whole?(entry, settings) or fill!(entry, archives, settings)
        end)

      if outcome == :lost_turn, do: get!(archives, settings)
    end

    Contents.top_folder(entry)
  end

  @spec whole?(Path.t(), Settings.t()) :: boolean()
  defp whole?(entry, settings) do
    case Contents.check(entry) do
      {:changed, path} ->
        Settings.explain(settings, "#{path} is gone, or has changed")
        false

      verdict ->
        verdict == :whole
    end
  end

  @spec fill!(Path.t(), [Archive.t()], Settings.t()) :: :ok | :lost_turn
  defp fill!(entry, archives, settings) do
    sweep(entry)
    scratch = Files.unique(entry <> ".draft-")
    draft = Path.join(scratch, "entry")
    File.mkdir_p!(Contents.folder(draft))

    try do
      unpack = &Archive.unpack!(&1, Contents.folder(draft), scratch, settings)
      Contents.record!(draft, Enum.flat_map(archives, unpack))
      # This refuses a damaged or newer sdkpack.json before it enters the cache.
      Sdk.read!(Contents.top_folder(draft))
      if whole?(entry, settings), do: :ok, else: publish!(draft, entry, scratch)
    rescue
      # Another build has taken the turn while this one was suspended, and has swept its draft.
      error -> if File.dir?(scratch), do: reraise(error, __STACKTRACE__), else: :lost_turn
    catch
      :lost_turn -> :lost_turn
    after
      File.rm_rf(scratch)
    end
  end

  @spec publish!(Path.t(), Path.t(), Path.t()) :: :ok
  defp publish!(draft, entry, scratch) do
    if File.exists?(entry) do
      Settings.say("Restoring the files that were changed or removed in #{entry}")
      keep_added_files!(Contents.folder(entry), Contents.folder(draft))
      # If the draft was swept meanwhile, that has made its folders again.
      Contents.check(draft) == :whole or throw(:lost_turn)
      File.rename!(entry, Path.join(scratch, "damaged"))
    end

    File.rename!(draft, entry)
  end

  @spec keep_added_files!(Path.t(), Path.t()) :: :ok
  defp keep_added_files!(old, new) do
    Enum.each(Files.below(old) -- Files.below(new), fn path ->
      File.mkdir_p!(Path.dirname(Path.join(new, path)))
      File.cp_r!(Path.join(old, path), Path.join(new, path))
    end)
  end

  # Removes what killed builds left. We have the turn, so that is any draft of this entry.
  @spec sweep(Path.t()) :: :ok
  defp sweep(entry) do
    area = Path.dirname(entry)

    for name <- Files.children(area),
        [_, digests] <- [Regex.run(~r/\A([0-9a-f-]{64,})\.draft-[0-9a-f]{16}\z/, name)],
        path = Path.join(area, name),
        digests == Path.basename(entry) or abandoned?(path),
        # Its owner may be alive, and must not find half of it.
        doomed = Files.unique(Path.join(area, digests <> ".draft-")),
        File.rename(path, doomed) == :ok,
        do: File.rm_rf(doomed)

    :ok
  end

  @spec abandoned?(Path.t()) :: boolean()
  defp abandoned?(draft) do
    case File.stat(draft, time: :posix) do
      {:ok, stat} -> System.os_time(:second) - stat.mtime > @day
      {:error, _} -> false
    end
  end

  @spec area(Settings.t()) :: Path.t()
  defp area(settings),
    do: Path.expand("mix", settings.cache_dir || Path.join(users_cache_folder!(), "sdkpack"))

  @spec users_cache_folder!() :: Path.t()
  defp users_cache_folder! do
    below_home = &(Settings.env("HOME") && Path.join(Settings.env("HOME"), &1))

    folder =
      case :os.type() do
        {:win32, _} -> Settings.env("LOCALAPPDATA")
        {:unix, :darwin} -> Settings.env("XDG_CACHE_HOME") || below_home.("Library/Caches")
        {:unix, _} -> Settings.env("XDG_CACHE_HOME") || below_home.(".cache")
      end

    folder ||
      raise Error,
        code: :usage,
        cause: "there is no folder for the cache",
        fix: "set SDKPACK_CACHE_DIR or HOME"
  end

  # The tag takes a folder out of backups, so only one that we have made gets it.
  @spec create_area!(Path.t()) :: :ok
  defp create_area!(area) do
    File.mkdir_p!(area)

    if Files.children(area) == [],
      do: File.write!(Path.join(area, "CACHEDIR.TAG"), @tag),
      else: :ok
  end
end
