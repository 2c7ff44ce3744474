defmodule Sdkpack.Download.Token do
  @moduledoc false
  # The user's bearer token, and which servers may see it.
  # It holds only the name of its variable, so that no crash report can show the secret.

  alias Sdkpack.{Archive, Error, Settings, Url}
  alias Sdkpack.Download.Proxy

  @general "SDKPACK_TOKEN"

  defstruct [:variable]

  @type t :: %__MODULE__{variable: String.t()}

  @spec of_package(String.t() | nil) :: t() | nil
  def of_package(package) do
    variable = Settings.variable(package, "TOKEN")
    variable && %__MODULE__{variable: variable}
  end

  @spec authorization!(t()) :: String.t()
  def authorization!(%{variable: variable}) do
    secret = String.trim(System.fetch_env!(variable))

    if secret =~ ~r/[[:cntrl:]]/ do
      raise Error,
        code: :usage,
        cause: "#{variable} holds a line break or another control character",
        fix: "set it to the token alone"
    end

    "Bearer " <> secret
  end

  @spec reason_to_withhold(t(), Url.t(), Archive.named_by()) :: String.t() | nil
  def reason_to_withhold(%{variable: variable}, url, named_by) do
    cond do
      not trusted?(variable, url, named_by) ->
        "#{variable} was not sent, since #{variable}_HOST does not name this host"

      url.scheme == "https" or Settings.on?(Settings.env("#{variable}_OVER_HTTP")) ->
        nil

      stays_on_this_machine?(url) ->
        nil

      true ->
        "#{variable} was not sent over plain http; " <>
          "use https, or set #{variable}_OVER_HTTP=1 on a safe network"
    end
  end

  @spec trusted?(String.t(), Url.t(), Archive.named_by()) :: boolean()
  defp trusted?(variable, url, named_by) do
    case System.get_env("#{variable}_HOST") do
      nil when variable == @general ->
        named_by != :index

      # A mirror often serves every SDK, and is not who issued this one's token.
      nil ->
        named_by != :mirror

      hosts ->
        hosts |> String.downcase() |> String.split([",", " "]) |> Enum.any?(&names?(&1, url))
    end
  end

  # An entry may have a port. It does not stand for its subdomains, which may be anyone's.
  @spec names?(String.t(), Url.t()) :: boolean()
  defp names?(entry, url), do: entry in [url.host, "[#{url.host}]", Url.host_and_port(url)]

  @spec stays_on_this_machine?(Url.t()) :: boolean()
  defp stays_on_this_machine?(url),
    do: Url.loopback?(url.host) and Url.loopback?((Proxy.for_url!(url) || url).host)
end
