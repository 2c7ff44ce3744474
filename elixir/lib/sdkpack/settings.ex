defmodule Sdkpack.Settings do
  @moduledoc false
  # The caller's options and the user's variables.
  # `SDKPACK_<NAME>_X` is for one SDK, and wins over `SDKPACK_X`.

  alias Sdkpack.{Error, Target}

  # The base URL may hold a password.
  @derive {Inspect, except: [:base_url]}
  defstruct [:package, :target, :cross?, :variants, :base_url, :cache_dir] ++
              [:debug?, :offline?, :verbose?]

  @type t :: %__MODULE__{
          package: String.t() | nil,
          target: String.t(),
          cross?: boolean(),
          variants: [String.t()],
          base_url: String.t() | nil,
          cache_dir: Path.t() | nil,
          debug?: boolean(),
          offline?: boolean(),
          verbose?: boolean()
        }

  @spec new(String.t() | nil, [Sdkpack.option()]) :: t()
  def new(package, options) do
    nerves = nerves_target()
    target = Target.of_triple(options[:target] || nerves || Target.host())

    %__MODULE__{
      package: package,
      target: target,
      # Nerves builds for another system, even where that has this machine's target.
      cross?: nerves != nil or target != Target.host(),
      variants: names(options[:variant]) || names(lookup(package, "VARIANT")) || [],
      base_url: options[:base_url],
      cache_dir: options[:cache_dir] || env("SDKPACK_CACHE_DIR"),
      debug?: options[:debug] == true,
      offline?:
        options[:offline] == true or on?(lookup(package, "OFFLINE") || env("HEX_OFFLINE")),
      verbose?: options[:verbose] == true or on?(env("SDKPACK_VERBOSE"))
    }
  end

  @spec get(t(), String.t()) :: String.t() | nil
  def get(settings, setting), do: lookup(settings.package, setting)

  @doc "The name of the variable that holds a setting, if one does."
  @spec variable(String.t() | nil, String.t()) :: String.t() | nil
  def variable(nil, setting), do: Enum.find(["SDKPACK_#{setting}"], &env/1)

  def variable(package, setting) do
    name = package |> String.upcase() |> String.replace(~r/[^A-Z0-9]/, "_")
    Enum.find(["SDKPACK_#{name}_#{setting}", "SDKPACK_#{setting}"], &env/1)
  end

  @doc "An empty variable counts as unset."
  @spec env(String.t()) :: String.t() | nil
  def env(name), do: with("" <- System.get_env(name), do: nil)

  @spec on?(String.t() | nil) :: boolean()
  def on?(value), do: value != nil and String.downcase(value) not in ~w(0 false no off)

  @spec number!(String.t(), non_neg_integer()) :: non_neg_integer()
  def number!(name, default) do
    text = env(name) || "#{default}"

    case Integer.parse(text) do
      {number, ""} when number in 0..4_000_000 ->
        number

      _ ->
        raise Error,
          code: :usage,
          cause: ~s(#{name} is "#{text}"),
          fix: "set it to a whole number"
    end
  end

  @spec say(String.t()) :: :ok
  def say(line), do: IO.puts(:stderr, Error.printable(line))

  @doc "Says the line only if the user has asked for details."
  @spec explain(t(), String.t()) :: :ok
  def explain(settings, line), do: if(settings.verbose?, do: say(line), else: :ok)

  @spec lookup(String.t() | nil, String.t()) :: String.t() | nil
  defp lookup(package, setting), do: if(name = variable(package, setting), do: env(name))

  @spec names(String.t() | [String.t()] | nil) :: [String.t(), ...] | nil
  defp names(variants) do
    text = variants |> List.wrap() |> Enum.join(",")
    with [] <- String.split(text, [",", " "], trim: true), do: nil
  end

  @spec nerves_target() :: String.t() | nil
  defp nerves_target do
    if env("TARGET_ARCH") && env("TARGET_OS") do
      ~w(TARGET_ARCH TARGET_OS TARGET_ABI)
      |> Enum.flat_map(&List.wrap(env(&1)))
      |> Enum.join("-")
    end
  end
end
