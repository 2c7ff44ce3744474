# `sdkpack fetch`, done by the Elixir package, so that one case can run against both clients.

{options, []} =
  OptionParser.parse!(System.argv(),
    strict:
      Enum.map(~w(index base_url target variant url sha256)a, &{&1, :string}) ++
        Enum.map(~w(debug offline verbose json)a, &{&1, :boolean}),
    aliases: [v: :verbose]
  )

{own, options} = Keyword.split(options, [:index, :url, :sha256, :json])

try do
  sdk =
    if own[:index],
      do: Sdkpack.fetch!(own[:index], options),
      else: Sdkpack.fetch_archive!(own[:url], own[:sha256], options)

  described = %{
    path: sdk.dir,
    variant: sdk.variant,
    target: sdk.target,
    compile_flags: Sdkpack.Sdk.compile_flags(sdk),
    link_flags: Sdkpack.Sdk.link_flags(sdk)
  }

  IO.puts(if own[:json], do: JSON.encode!(described), else: sdk.dir)
rescue
  error in [Sdkpack.Error, Sdkpack.NoArchiveError] ->
    IO.puts(:stderr, Exception.message(error))
    System.halt(if error.code in [:usage, :io], do: 2, else: 1)
end
