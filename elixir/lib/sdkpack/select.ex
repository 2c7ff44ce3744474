defmodule Sdkpack.Select do
  @moduledoc false
  # Picks an index's archive for a target and a variant, or for the first of several variants that
  # this host can load.

  alias Sdkpack.{Error, Host, Index, NoArchiveError, Settings, Unpack}

  @build_it "build the SDK yourself and set SDKPACK_SDK_DIR"

  @doc "The SDK's archive, and then its debug archive if that is wanted."
  @spec entries!(Index.t(), Settings.t()) :: [Index.entry(), ...]
  def entries!(index, settings) do
    sdk =
      case settings.variants do
        [] -> only!(index, sole_variant(index), settings)
        [variant] -> only!(index, variant, settings)
        variants -> first_loadable!(index, variants, settings)
      end

    if settings.debug?, do: [sdk, debug_archive!(index, sdk)], else: [sdk]
  end

  @spec sdks(Index.t()) :: [Index.entry()]
  defp sdks(index), do: Enum.reject(index.archives, & &1.debug)

  @spec sole_variant(Index.t()) :: String.t() | nil
  defp sole_variant(index) do
    case Enum.uniq_by(sdks(index), & &1.variant) do
      [sdk] -> sdk.variant
      _ -> nil
    end
  end

  @spec only!(Index.t(), String.t() | nil, Settings.t()) :: Index.entry()
  defp only!(index, variant, settings) do
    sdk = best(index, variant, settings) || no_archive!(index, variant, settings)

    for {kind, need} <- if(settings.cross?, do: [], else: Host.shortfalls(sdk)) do
      cause = "#{index.name} #{index.version} #{need}"

      # A program is often built where it will not run, such as on a machine without a GPU.
      case kind do
        :system -> refuse!(index, :host_too_old, cause, "use a newer system, or #{@build_it}", [])
        :processor -> Settings.say("warning: #{cause}")
        :library -> Settings.explain(settings, cause)
      end
    end

    sdk
  end

  @spec first_loadable!(Index.t(), [String.t()], Settings.t()) :: Index.entry()
  defp first_loadable!(index, variants, settings) do
    offers = for variant <- variants, do: {variant, best(index, variant, settings)}
    # A user who supplies the archive has chosen its variant.
    supplied = Enum.filter(offers, fn {_, sdk} -> sdk && local_copy?(sdk, settings) end)

    case Enum.reduce_while(
           if(supplied == [], do: offers, else: supplied),
           [],
           &consider(&1, &2, settings)
         ) do
      %{} = sdk ->
        sdk

      reasons ->
        cause = "#{index.name} #{index.version} has none of those variants for this host"
        fix = "install what one of them needs, or name one variant alone, or #{@build_it}"
        refuse!(index, :no_archive, cause, fix, reasons)
    end
  end

  @spec consider({String.t(), Index.entry() | nil}, [String.t()], Settings.t()) ::
          {:halt, Index.entry()} | {:cont, [String.t()]}
  defp consider({variant, sdk}, reasons, settings) do
    case obstacles(sdk, settings) do
      [] ->
        if sdk.system_libraries == nil do
          Settings.explain(settings, "the index does not say which libraries #{variant} needs")
        end

        {:halt, sdk}

      obstacles ->
        lines = for text <- obstacles, do: "the variant #{variant} is not taken: it #{text}"
        Enum.each(lines, &Settings.explain(settings, &1))
        {:cont, reasons ++ lines}
    end
  end

  @spec obstacles(Index.entry() | nil, Settings.t()) :: [String.t()]
  defp obstacles(nil, settings), do: ["has no archive for #{settings.target}"]
  defp obstacles(sdk, %{cross?: false}), do: Keyword.values(Host.shortfalls(sdk))

  defp obstacles(sdk, _cross) do
    for name <- sdk.system_libraries || [], do: "needs #{name}, which the target may lack"
  end

  @spec best(Index.t(), String.t() | nil, Settings.t()) :: Index.entry() | nil
  defp best(index, variant, settings) do
    sdks(index)
    |> Enum.filter(&(&1.variant == variant and Index.serves?(&1, settings.target)))
    |> Enum.max_by(&rank(&1, settings), fn -> nil end)
  end

  @spec rank(Index.entry(), Settings.t()) :: {boolean(), boolean(), integer()}
  defp rank(sdk, settings),
    do: {local_copy?(sdk, settings), sdk.target == settings.target, format_rank(sdk)}

  @spec format_rank(Index.entry()) :: integer()
  defp format_rank(%{file: file}) do
    case Path.extname(file) do
      ".zst" -> if Unpack.reads_zstd?(), do: 3, else: 0
      ".gz" -> 2
      _ -> 1
    end
  end

  @spec local_copy?(Index.entry(), Settings.t()) :: boolean()
  defp local_copy?(%{size: size}, settings) do
    path = Settings.get(settings, "ARCHIVE")
    path != nil and match?({:ok, %{size: ^size}}, File.stat(path))
  end

  @spec debug_archive!(Index.t(), Index.entry()) :: Index.entry()
  defp debug_archive!(index, sdk) do
    flavor = Index.flavor(sdk)

    index.archives
    |> Enum.filter(&(&1.debug and Index.flavor(&1) == flavor))
    |> Enum.max_by(&format_rank/1, fn ->
      raise Error,
        code: :no_archive,
        cause: "#{index.name} #{index.version} has no debug archive for #{flavor}",
        fix: "fetch it without debug info"
    end)
  end

  @spec no_archive!(Index.t(), String.t() | nil, Settings.t()) :: no_return()
  defp no_archive!(index, variant, %{target: target}) do
    which =
      cond do
        variant -> " and the variant #{variant}"
        Enum.any?(sdks(index), & &1.variant) -> " without a variant"
        true -> ""
      end

    fix =
      if Enum.any?(sdks(index), &Index.serves?(&1, target)),
        do: "choose one of those with :variant or SDKPACK_VARIANT, or #{@build_it}",
        else: @build_it

    cause = "#{index.name} #{index.version} has no archive for #{target}#{which}"
    refuse!(index, :no_archive, cause, fix, [])
  end

  @spec refuse!(Index.t(), atom(), String.t(), String.t(), [String.t()]) :: no_return()
  defp refuse!(index, code, cause, fix, reasons) do
    offered =
      for sdk <- sdks(index), uniq: true do
        floors =
          for {kind, version} <- Map.take(sdk.floors, ~w(glibc macos)),
              do: ", needs #{kind} #{version}"

        "there is: #{Index.flavor(sdk)}#{floors}"
      end

    raise NoArchiveError, code: code, cause: cause, fix: fix, notes: reasons ++ Enum.sort(offered)
  end
end
