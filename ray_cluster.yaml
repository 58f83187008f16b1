# A Ray cluster on your own hosts. Fill in the addresses, the user and the key, then:
#
#     ray up ray_cluster.yaml --disable-usage-stats
#
# Each host needs SSH, rsync and `python3.14` with its venv module. Ray requires the same patch
# release of Python on all of them. See docs/cluster.md.
cluster_name: zorbi

# `ray up` copies your ~/.ray/auth_token to every host, and creates one if you have none.
auth_mode: token

provider:
  type: local
  head_ip: HEAD_IP
  worker_ips: [WORKER_1_IP, WORKER_2_IP]

auth:
  ssh_user: USER
  # The head starts the workers, so this key is copied to it. Use a dedicated key for this cluster.
  ssh_private_key: ~/.ssh/zorbi_cluster

# Every host installs the zorbi of this checkout, so run `ray up` from its root.
file_mounts:
  ~/zorbi: .
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]

setup_commands:
  - ~/zorbi-env/bin/python3.14 -m pip --version || python3.14 -m venv --clear ~/zorbi-env
  - ~/zorbi-env/bin/pip install --quiet --constraint ~/zorbi/constraints.txt ~/zorbi
  # `ray down`, `ray attach` and `ray exec` look for `ray` on the PATH.
  - grep -q zorbi-env ~/.bashrc || echo 'export PATH=~/zorbi-env/bin:$PATH' >> ~/.bashrc

# `ray stop` ends all of this user's Ray processes on the host.
# With statistics off the head still sends one report, which is redirected to a closed local port.
# Autoscaler v2 would count the head as one of the workers, and leave a host unused.
# Each host gets its own kernel cache, as file locks may not work across a shared home directory.
head_start_ray_commands:
  - ~/zorbi-env/bin/ray stop
  - >-
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1 RAY_worker_niceness=0
    RAY_enable_autoscaler_v2=0 ZORBI_CACHE_DIR=$(mktemp -d)
    ~/zorbi-env/bin/ray start --head --port=6379 --include-dashboard=false --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/zorbi-env/bin/ray stop
  - >-
    RAY_USAGE_STATS_ENABLED=0 RAY_worker_niceness=0
    RAY_enable_autoscaler_v2=0 ZORBI_CACHE_DIR=$(mktemp -d)
    ~/zorbi-env/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
