defmodule Sdkpack.Download.Connection do
  @moduledoc false
  # Opens the way to a server: TCP, then the proxy's tunnel if there is one, then verified TLS.

  alias Sdkpack.{Error, Settings, Url}
  alias Sdkpack.Download.Http

  @certificate_alerts ~w(bad_certificate unknown_ca certificate_expired certificate_revoked
                         certificate_unknown unsupported_certificate)a

  @type reason :: {:proxy, non_neg_integer()} | {:certificate, String.t()} | term()

  @spec open(Url.t(), Url.t() | nil, timeout()) :: {:ok, Http.t()} | {:error, reason()}
  def open(url, proxy, timeout) do
    with {:ok, socket} <- connect(proxy || url, timeout) do
      plain = %Http{transport: :gen_tcp, socket: socket, timeout: timeout}

      with :ok <- tunnel(plain, url, proxy), {:ok, http} <- secure(plain, url) do
        {:ok, http}
      else
        error ->
          Http.close(plain)
          error
      end
    end
  end

  @spec connect(Url.t(), timeout()) :: {:ok, :gen_tcp.socket()} | {:error, term()}
  defp connect(%{host: host, port: port}, timeout) do
    options = [:binary, active: false, buffer: 256 * 1024, send_timeout: timeout]
    address = Url.address(host)
    server = address || String.to_charlist(host)

    # A name is looked up for IPv4 alone unless we say otherwise.
    with {:error, _} = error when address == nil <-
           :gen_tcp.connect(server, port, options, timeout),
         {:error, _} <- :gen_tcp.connect(server, port, [:inet6 | options], timeout),
         do: error
  catch
    :exit, :badarg -> {:error, :nxdomain}
  end

  @spec tunnel(Http.t(), Url.t(), Url.t() | nil) :: :ok | {:error, reason()}
  defp tunnel(_http, _url, nil), do: :ok

  defp tunnel(http, url, proxy) do
    server = Url.host_and_port(url)
    headers = [{"host", server}, {"proxy-authorization", Url.basic_authorization(proxy)}]

    with {:ok, %{status: status}} <- Http.request(http, "CONNECT #{server}", headers) do
      if status in 200..299, do: :ok, else: {:error, {:proxy, status}}
    end
  end

  @spec secure(Http.t(), Url.t()) :: {:ok, Http.t()} | {:error, reason()}
  defp secure(http, %{scheme: "http"}), do: {:ok, http}

  defp secure(http, %{host: host}) do
    {:ok, _} = Application.ensure_all_started(:ssl)
    address = Url.address(host)

    options = [
      verify: :verify_peer,
      cacerts: trusted_certificates!(),
      server_name_indication: if(address, do: :disable, else: String.to_charlist(host)),
      customize_hostname_check: [match_fun: :public_key.pkix_verify_hostname_match_fun(:https)],
      log_level: :none
    ]

    case :ssl.connect(http.socket, options, http.timeout) do
      {:ok, socket} -> check_address(%{http | transport: :ssl, socket: socket}, address)
      {:error, {:tls_alert, {alert, text}}} -> {:error, explain_alert(alert, to_string(text))}
      error -> error
    end
  end

  # `:ssl` checks names. It would hold an address against the socket's peer, which may be a proxy.
  @spec check_address(Http.t(), :inet.ip_address() | nil) :: {:ok, Http.t()} | {:error, reason()}
  defp check_address(http, nil), do: {:ok, http}

  defp check_address(http, address) do
    with {:ok, certificate} <- :ssl.peercert(http.socket),
         true <- :public_key.pkix_verify_hostname(certificate, ip: address) do
      {:ok, http}
    else
      _ ->
        Http.close(http)
        {:error, {:certificate, "it is for another host"}}
    end
  end

  @spec explain_alert(atom(), String.t()) :: reason()
  defp explain_alert(alert, text) do
    cond do
      # The alert for this is only `handshake_failure` before OTP 28.
      text =~ "hostname_check_failed" -> {:certificate, "it is for another host"}
      alert in @certificate_alerts -> {:certificate, String.replace("#{alert}", "_", " ")}
      true -> {:tls, alert}
    end
  end

  @spec trusted_certificates!() :: [:public_key.der_encoded() | :public_key.combined_cert(), ...]
  defp trusted_certificates! do
    file = Settings.env("SSL_CERT_FILE")

    with [] <- certificates(file) do
      raise Error,
        code: :usage,
        cause: "#{file || "this system"} has no certificates to verify a server with",
        fix: "install the package ca-certificates, or name a PEM file in SSL_CERT_FILE"
    end
  end

  @spec certificates(Path.t() | nil) :: [:public_key.der_encoded() | :public_key.combined_cert()]
  defp certificates(file) do
    if file,
      do: for({:Certificate, der, _} <- :public_key.pem_decode(File.read!(file)), do: der),
      else: :public_key.cacerts_get()
  rescue
    _unreadable -> []
  end
end
