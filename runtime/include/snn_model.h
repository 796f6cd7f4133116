/* ---- Models ---------------------------------------------------------------------------------------- */

SNN_API snn_status snn_model_load(const char *path, snn_model **model);

/* The same from the bytes of a .snn file, which are not needed afterwards. */
SNN_API snn_status snn_model_load_memory(const void *bytes, size_t size, snn_model **model);

/* These make an untrained model from the text of a .net file, or from such a file. */
SNN_API snn_status snn_model_parse(const char *text, snn_model **model);
SNN_API snn_status snn_model_compile(const char *net_path, snn_model **model);

/* Replaces the file in one step: if this fails, or the process dies, the old file is whole. A file that some
 * other model is being trained in is left alone, with SNN_ERROR_LOCKED. */
SNN_API snn_status snn_model_save(const snn_model *model, const char *path);

/* The same in half the space, for predicting: weights are rounded to fp16, and training state is left out. */
SNN_API snn_status snn_model_save_fp16(const snn_model *model, const char *path);

/* Saves a model that was just compiled or imported, in a way that is safe to repeat. Unless `force` is set, a
 * file that came from the same source is left as it is, and one that holds other trained weights, or is no
 * model, is an error. *written says whether it was saved; `written` may be NULL. */
SNN_API snn_status snn_model_install(const snn_model *model, const char *path, bool force, bool *written);

SNN_API void snn_model_free(snn_model *model);

/* Drops what only further training needs, and keeps the weights that predictions use. */
SNN_API void snn_model_strip(snn_model *model);

SNN_API size_t snn_model_inputs(const snn_model *model);  /* raw values in a row; 0 while `auto` */
SNN_API size_t snn_model_outputs(const snn_model *model); /* values in an answer; 0 while `auto` */
SNN_API size_t snn_model_parameters(const snn_model *model);
SNN_API uint32_t snn_model_weights_crc32(const snn_model *model);
SNN_API snn_task snn_model_task(const snn_model *model);

/* Whether its weights are more than a random start: it has taken a step, or was given them. */
SNN_API bool snn_model_trained(const snn_model *model);

/* Writes the layers and the recipe as .net text. Like snprintf(), returns the length of all of it. */
SNN_API size_t snn_model_describe(const snn_model *model, char *text, size_t size);

/* One setting of the recipe, as snn_settings_get() gives it. 32 bytes hold any. */
SNN_API snn_status snn_model_setting(const snn_model *model, const char *name, char *value, size_t size);

/* Names live as long as the model. They are NULL past the end, and where the data had none. */
SNN_API const char *snn_model_input_name(const snn_model *model, size_t input);
SNN_API size_t snn_model_categories(const snn_model *model, size_t input); /* 0 for a number */
SNN_API const char *snn_model_category_name(const snn_model *model, size_t input, size_t category);
SNN_API size_t snn_model_targets(const snn_model *model);
SNN_API const char *snn_model_target_name(const snn_model *model, size_t target);
SNN_API size_t snn_model_classes(const snn_model *model);
SNN_API const char *snn_model_class_name(const snn_model *model, size_t index);

/* A classifier with one output means its second class by a value above this: 0.5, or 0 if it gives a logit.
 */
SNN_API double snn_model_threshold(const snn_model *model);

/* The layers that have parameters, from 0. Past the last, the kind is NULL and the widths are 0. */
SNN_API size_t snn_model_layers(const snn_model *model);
SNN_API const char *snn_model_layer_kind(const snn_model *model, size_t layer); /* "dense" or "layer_norm" */
SNN_API size_t snn_model_layer_inputs(const snn_model *model, size_t layer);
SNN_API size_t snn_model_layer_outputs(const snn_model *model, size_t layer);

/* These copy a layer's parameters. `weights` is outputs x inputs, or for a norm one gain for each output.
 * `biases` has one for each output, all 0 in a layer without any. Either may be NULL. */
SNN_API snn_status snn_model_get_layer(const snn_model *model, size_t layer, float *weights, float *biases);
SNN_API snn_status snn_model_set_layer(snn_model *model, size_t layer, const float *weights,
                                       const float *biases);

/* What a file's first bytes say that it is, whatever its name. */
typedef enum snn_file_kind { SNN_FILE_OTHER = 0, SNN_FILE_MODEL = 1, SNN_FILE_DATASET = 2 } snn_file_kind;
SNN_API snn_status snn_file_kind_of(const char *path, snn_file_kind *kind);

/* ---- Settings -------------------------------------------------------------------------------------- */

SNN_API snn_status snn_settings_create(snn_settings **settings);
SNN_API void snn_settings_free(snn_settings *settings);

/* `name` is a flag of the tools without its dashes, and `value` is what would follow it: ("lr", "0.01").
 * A switch takes "on" or "off". */
SNN_API snn_status snn_settings_set(snn_settings *settings, const char *name, const char *value);

/* Writes the value as text that snn_settings_set() takes; empty for columns or a file that were not given. */
SNN_API snn_status snn_settings_get(const snn_settings *settings, const char *name, char *value, size_t size);

/* Has calls that take these settings tell `notify` what they guessed or chose, a sentence at a time. */
typedef void snn_notice_fn(void *user, const char *sentence);
SNN_API void snn_settings_on_notice(snn_settings *settings, snn_notice_fn *notify, void *user);

typedef enum snn_setting_group {
    SNN_SETTING_TABLE = 1,  /* how a table is read */
    SNN_SETTING_RECIPE = 2, /* how a model is trained; stored with it */
    SNN_SETTING_SHAPE = 4,  /* the layers of a model that is made for a dataset */
    SNN_SETTING_RUN = 8,    /* where and how this run goes */
    SNN_SETTING_PLAN = 16   /* switches of the planner, for studying it */
} snn_setting_group;

/* Structs that the library hands out by pointer may gain fields at their end. */
typedef struct snn_setting_info {
    const char *name;
    snn_setting_group group;
    const char *type;          /* "N", "X", "COLS", "sgd|adam|adamw", ...; NULL for a switch */
    const char *default_value; /* NULL where it depends on the data */
    const char *help;
} snn_setting_info;

/* Lists the settings: NULL past the last. */
SNN_API const snn_setting_info *snn_setting_at(size_t index);
