android {
    namespace = "org.example.notes"
    defaultConfig {
        applicationId = "org.example.notes"
    }
}
