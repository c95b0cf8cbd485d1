# shellcheck shell=bash
# In local.conf: enable_plugin neutron-consistency URL [BRANCH]

function install_neutron_consistency {
    # Not GITDIR: enable_plugin may have been given any name.
    setup_develop "$(dirname "${BASH_SOURCE[0]}")/.."
}

function configure_neutron_consistency {
    # Not iniset: DevStack writes service_plugins after this phase.
    neutron_service_plugin_class_add consistency

    # Ports are repaired through Neutron's API, as its own service user.
    # Older DevStack branches have no configure_keystoneauth.
    configure_keystone_authtoken_middleware \
        "$NEUTRON_CONF" "$Q_ADMIN_USERNAME" consistency_neutron
    iniset "$NEUTRON_CONF" consistency_neutron region_name "$REGION_NAME"

    if [[ $NEUTRON_CONSISTENCY_IPAM_DRIVER == True ]]; then
        iniset "$NEUTRON_CONF" DEFAULT ipam_driver consistency
    fi

    local option variable
    for option in auto_repair disabled_checks scan_interval grace_period \
            repair_limit; do
        variable=NEUTRON_CONSISTENCY_${option^^}
        if [[ -n ${!variable} ]]; then
            iniset "$NEUTRON_CONF" consistency "$option" "${!variable}"
        fi
    done
}

if is_service_enabled q-svc neutron-api; then
    case "$1 ${2:-}" in
        "stack install")
            # Before init_neutron, whose migration then creates our tables.
            echo_summary "Installing neutron-consistency"
            install_neutron_consistency
            ;;
        "stack post-config")
            echo_summary "Configuring neutron-consistency"
            configure_neutron_consistency
            ;;
    esac
fi
