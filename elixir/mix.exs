defmodule Sdkpack.MixProject do
  use Mix.Project

  @spec project() :: keyword()
  def project do
    [
      app: :sdkpack,
      version: "0.3.0",
      elixir: "~> 1.18",
      description:
        "Fetches a prebuilt C or C++ SDK for a NIF, and installs its libraries in priv",
      package: [
        licenses: ["MIT", "Apache-2.0"],
        links: %{"Documentation" => "https://hexdocs.pm/sdkpack"},
        files: ~w(lib mix.exs .formatter.exs README.md LICENSE-APACHE LICENSE-MIT)
      ],
      docs: [main: "readme", extras: ["README.md"]]
    ]
  end

  @spec application() :: keyword()
  def application do
    [extra_applications: [:crypto, :inets, :public_key, :ssl]]
  end
end
