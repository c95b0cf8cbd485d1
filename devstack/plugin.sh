# shellcheck shell=bash
# In local.conf: enable_plugin neutron-consistency URL [BRANCH]

function install_neutron_consistency {
    # GITDIR will not do, because enable_plugin may be given any name.
    setup_develop "$(dirname "${BASH_SOURCE[0]}")/.."

    # DevStack's virtual environment is not on the user's PATH.
    if [[ $NEUTRON_BIN_DIR != /usr/local/bin ]]; then
        sudo ln -sf "$NEUTRON_BIN_DIR/neutron-consistency" /usr/local/bin
    fi
}

function create_neutron_consistency_accounts {
    # Neutron's own user has only the service role, and must stay so for the
    # tests of its policies. This user gets both that role and admin.
    create_service_user neutron-consistency admin

    # DevStack writes [nova] even when it creates no such user.
    if ! is_service_enabled n-api; then
        inidelete "$NEUTRON_CONF" nova auth_type
    fi
}

function configure_neutron_consistency {
    # DevStack overwrites service_plugins after this phase.
    neutron_service_plugin_class_add consistency

    # Older DevStack branches have no configure_keystoneauth.
    configure_keystone_authtoken_middleware \
        "$NEUTRON_CONF" neutron-consistency consistency_neutron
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
            # init_neutron runs later, and its migration creates our tables.
            echo_summary "Installing neutron-consistency"
            install_neutron_consistency
            ;;
        "stack post-config")
            echo_summary "Configuring neutron-consistency"
            if is_service_enabled keystone; then
                create_neutron_consistency_accounts
            fi
            configure_neutron_consistency
            ;;
        "stack test-config")
            # The worker may have scanned before the other services were up.
            # A failed check is printed, and must not end stack.sh.
            "$NEUTRON_BIN_DIR/neutron-consistency" scan || true
            ;;
        "clean ")
            sudo rm -f /usr/local/bin/neutron-consistency
            ;;
    esac
fi
